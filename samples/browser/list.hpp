// The list's layout, and how the player scrolls it and selects in it. All is in pixels.

#ifndef BROWSER_LIST_HPP
#define BROWSER_LIST_HPP

#include "thumbnails.hpp"
#include "window.hpp"

class List {
public:
    static constexpr int gap = 12;
    static constexpr int step_x = Thumbnails::width + gap;
    static constexpr int step_y = Thumbnails::height + 20 + gap;
    int selected;

    // Starts with the selected level in the middle.
    List(const App& app, int first_selected) : selected(first_selected) {
        fit(app);
        scroll_ = goal_ = clamped(top(selected) - (height_ - step_y) / 2);
    }

    int width() const { return columns_ * step_x + gap + 6; }
    // The levels in view are from `first` up to `end`.
    int first() const { return int(scroll_) / step_y * columns_; }
    int end() const { return std::min(((int(scroll_) + height_) / step_y + 1) * columns_, level_count); }

    kakan_rect thumbnail(int number) const {
        return {gap + number % columns_ * step_x, top(number) - int(scroll_), Thumbnails::width,
                Thumbnails::height};
    }

    kakan_rect scroll_bar() const {
        const int length = std::max(height_ * height_ / whole_height(), 28);
        return {width() - 8, int(scroll_ / std::max(clamped(whole_height()), 1.0) * (height_ - length)), 4,
                uint32_t(length)};
    }

    void update(const App& app) {
        const int old_columns = columns_, old_selected = selected;
        fit(app);
        const int page = std::max(height_ / step_y, 1) * columns_;
        const std::pair<int, int> moves[] = {
            {GLFW_KEY_LEFT, -1},           {GLFW_KEY_RIGHT, 1},         {GLFW_KEY_UP, -columns_},
            {GLFW_KEY_DOWN, columns_},     {GLFW_KEY_PAGE_UP, -page},   {GLFW_KEY_PAGE_DOWN, page},
            {GLFW_KEY_HOME, -level_count}, {GLFW_KEY_END, level_count},
        };
        for (const auto& [key, by] : moves)
            if (app.was_pressed(key)) selected = std::clamp(selected + by, 0, level_count - 1);
        if (app.was_pressed(GLFW_MOUSE_BUTTON_LEFT)) click(int(app.mouse_x), int(app.mouse_y));

        goal_ -= (app.wheel - std::exchange(wheel_, app.wheel)) * step_y;
        if (selected != old_selected || columns_ != old_columns)
            goal_ = std::min<double>(std::max<double>(goal_, top(selected) + step_y - height_),
                                     top(selected) - gap);
        goal_ = clamped(goal_);
        const double left = (scroll_ - goal_) * std::exp((std::exchange(time_, app.time) - app.time) * 16);
        scroll_ = clamped(goal_ + (std::abs(left) < 0.5 ? 0 : left));
    }

private:
    int top(int number) const { return gap + number / columns_ * step_y; }
    int whole_height() const { return top(level_count - 1) + step_y; }
    double clamped(double scroll) const {
        return std::max(std::min<double>(scroll, whole_height() - height_), 0.0);
    }

    void fit(const App& app) {
        columns_ = std::max(app.pixels_x * 2 / 5 / step_x, 1);
        height_ = app.pixels_y;
    }

    void click(int x, int y) {
        if (x >= width() - gap && x < width()) goal_ = double(y) / height_ * whole_height() - height_ / 2;
        for (int number = first(); number < end(); number++) {
            const kakan_rect area = thumbnail(number);
            if (x >= area.x && x < area.x + Thumbnails::width && y >= area.y && y < area.y + step_y - gap)
                selected = number;
        }
    }

    int columns_ = 1, height_ = 1;
    double scroll_ = 0, goal_ = 0, wheel_ = 0, time_ = 0;
};

#endif
