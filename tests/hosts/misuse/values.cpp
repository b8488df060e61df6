// Good and bad arguments, and the memory that they lie in.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <limits>

#include "misuse.hpp"

thread_local Turn* turn;

namespace {

// Blocks of this size are used again. Of a larger one, only so much is filled.
constexpr size_t block_size = 1 << 16;
const size_t page = size_t(sysconf(_SC_PAGESIZE));
std::vector<char*> spare_blocks;

// Such as a negative number, or memory that was never set.
uint32_t absurd() { return one_of({0x7FFFFFFFu, 0x80000000u, 0xCCCCCCCCu, 0xFFFFFFFEu, 0xFFFFFFFFu}); }

template <class T>
T absurd_real() {
    using Limits = std::numeric_limits<T>;
    return one_of({Limits::quiet_NaN(), Limits::signaling_NaN(), Limits::infinity(), -Limits::infinity(),
                   Limits::max(), Limits::lowest(), T(1e30), T(-1e30), Limits::denorm_min()});
}

float bad_real() {
    return one_in(2) ? absurd_real<float>() : one_of({0.0f, -0.0f, -1.0f, 1e-20f, 1e6f, 3e9f, 1e19f});
}

float evenly(float least, float most) { return least + (most - least) * float(below(1025)) / 1024; }

} // namespace

Turn::Turn(uint64_t seed) : dice(seed), outer(turn) {
    if (outer) context = outer->context, callbacks = outer->callbacks;
    turn = this;
}

Turn::~Turn() {
    for (const auto& [start, size] : blocks) {
        if (size == block_size)
            spare_blocks.push_back(start);
        else
            munmap(start, size + page);
    }
    turn = outer;
}

// SplitMix64.
uint64_t roll() {
    uint64_t bits = turn->dice += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

uint32_t below(uint32_t end) { return end ? uint32_t(roll() % end) : 0; }
uint32_t between(uint32_t least, uint32_t most) { return least + below(most - least + 1); }
bool one_in(uint32_t count) { return below(count) == 0; }
bool slips() { return turn->odds && one_in(turn->odds); }

uint32_t number(uint32_t least, uint32_t most) {
    if (!slips()) return between(least, most);
    return one_in(2) ? absurd() : one_of({0u, most + 1, most + 1, 256u, 16385u, 65537u});
}

int32_t signed_number(int32_t least, int32_t most) {
    return slips() ? int32_t(absurd()) : least + int32_t(below(uint32_t(most - least + 1)));
}

int64_t wide_number(int64_t usual) {
    constexpr int64_t big = int64_t(1) << 52;
    return slips() ? one_of<int64_t>(
                         {INT64_MIN, INT64_MIN + 1, -big, -1, 0, big, big + 1, INT64_MAX - 1, INT64_MAX})
                   : usual;
}

uint32_t count(uint32_t least, uint32_t most) {
    return !slips() ? between(least, most) : one_in(2) ? 0 : absurd();
}
uint32_t choice(uint32_t choices) { return !slips() ? below(choices) : one_in(2) ? choices : absurd(); }
uint32_t flags(uint32_t known) {
    return (uint32_t(roll()) & known) | (slips() ? 1u << below(one_of({8u, 32u})) : 0);
}
uint32_t padding() { return slips() && one_in(4); }
uint32_t timeout() { return one_in(30); }
float real(float least, float most) { return slips() ? bad_real() : evenly(least, most); }
float real_or_absurd(float usual) { return slips() ? absurd_real<float>() : usual; }
double wide_real(double usual) { return !slips() ? usual : one_in(2) ? absurd_real<double>() : bad_real(); }

void fill(float* values, size_t count, float least, float most) {
    for (size_t at = 0; at < count; at++) values[at] = evenly(least, most);
    if (!count || !slips()) return;
    if (one_in(3))
        std::fill_n(values, count, bad_real());
    else
        values[below(uint32_t(count))] = bad_real();
}

void fill_matrix(float* matrix) {
    const float scale = one_of({1.0f, 1.0f, 0.5f, 0.1f, -1.0f, 0.02f});
    std::fill_n(matrix, 16, 0.0f);
    matrix[0] = matrix[5] = matrix[10] = scale, matrix[15] = 1;
    fill(matrix + 12, 3, -0.5, 0.5);
    if (one_in(4)) std::swap_ranges(matrix + 4, matrix + 8, matrix + 8);
    if (one_in(8)) matrix[11] = -1;
    if (slips()) fill(matrix, 16, -2, 2);
    if (slips()) matrix[below(16)] = bad_real();
}

kakan_rect rect(uint32_t width, uint32_t height) {
    const uint32_t x = below(width), y = below(height);
    return {signed_number(int32_t(x), int32_t(x)), signed_number(int32_t(y), int32_t(y)),
            number(1, std::max(width - x, 1u)), number(1, std::max(height - y, 1u))};
}

char* room(uint64_t size) {
    if (size > 1 << 30) size = 0;
    const size_t span = std::max(block_size, (size + page - 1) / page * page);
    char* start;
    if (span == block_size && !spare_blocks.empty()) {
        start = spare_blocks.back();
        spare_blocks.pop_back();
        std::memset(start + span - size, 0, size);
    } else {
        start = static_cast<char*>(mmap(nullptr, span + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        REQUIRE(start != MAP_FAILED && mprotect(start, span, PROT_READ | PROT_WRITE) == 0);
    }
    turn->blocks.push_back({start, span});
    return start + span - size;
}

// One byte more leaves it unaligned.
const void* copy(const void* bytes, size_t size) { return std::memcpy(room(size + slips()), bytes, size); }

const void* noise(uint64_t size, uint32_t most) {
    char* bytes = room(size);
    for (size_t at = 0; size <= 1 << 30 && at < std::min(size, block_size); at++)
        bytes[at] = char(between(0, most));
    return bytes;
}

const float* reals(uint64_t count, float least, float most) {
    float* values = reinterpret_cast<float*>(room(count * 4));
    fill(values, count > 1 << 28 ? 0 : std::min(count, block_size / 4), least, most);
    return values;
}

const float* matrix() {
    float values[16];
    fill_matrix(values);
    return one_in(6) ? nullptr : *copy(values);
}

const float* matrices(uint32_t count, uint32_t stride) {
    struct Matrix {
        float values[16];
    };
    return reinterpret_cast<const float*>(array(count, stride ? stride : 64, [](uint32_t) {
        Matrix each;
        return fill_matrix(each.values), each;
    }));
}

std::string damaged(std::string bytes) {
    if (bytes.empty() || !slips()) return bytes;
    const uint32_t size = uint32_t(bytes.size());
    if (one_in(3)) return bytes.substr(0, below(size));
    for (uint32_t left = between(1, 3); left > 0; left--)
        bytes[below(size)] = one_in(2) ? bytes[below(size)] : char(roll());
    return bytes;
}

const char* string(const std::string& text) {
    return static_cast<const char*>(copy(text.c_str(), text.size() + 1));
}

const char* word(std::initializer_list<const char*> usual) {
    if (!slips()) return string(one_of(usual));
    if (one_in(4)) return one_in(2) ? nullptr : string(std::string(5000, 'x'));
    return string(
        one_of({"", " ", "caf\xE9", "果敢", "%s%n{}", "gl_Position", "kakan_view", "a\n\"b\\", "u[", "9"}));
}

const char* label() { return one_in(2) ? nullptr : word({"rock", "moss"}); }

const char* path(std::initializer_list<const char*> usual) {
    if (!slips()) return string(one_of(usual));
    return one_in(2) ? word({"absent/a.png"}) : string(one_of({"", ".", "cells", "other.png", "other.txt"}));
}

std::string read_file(const char* path) {
    std::string bytes;
    char piece[4096];
    FILE* file = std::fopen(path, "rb");
    REQUIRE(file);
    while (const size_t size = std::fread(piece, 1, sizeof piece, file)) bytes.append(piece, size);
    std::fclose(file);
    return bytes;
}

void write_file(const char* path, const std::string& bytes) {
    FILE* file = std::fopen(path, "wb");
    REQUIRE(file && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() && !std::fclose(file));
}

void* output(uint64_t size, const void* content) {
    char* bytes = room(size);
    const size_t watched = size > 1 << 30 ? 0 : std::min(size, block_size);
    content ? std::memcpy(bytes, content, size) : std::memset(bytes, 0xA5, watched);
    turn->outputs.push_back({bytes, std::string(bytes, watched)});
    return bytes;
}

void* sized(const void* value, size_t size, Use use, size_t least) {
    std::string bytes(static_cast<const char*>(value), size);
    uint32_t claimed = uint32_t(size);
    const char* doom = nullptr;
    switch (slips() ? below(5) : 5) {
        case 0:
        case 1: bytes.resize(claimed = 4 * between(uint32_t(least / 4), claimed / 4)); break;
        case 2: bytes.resize(claimed += 8 * between(1, 4)); break;
        case 3:
            bytes.resize(claimed += 8, 1);
            if (use == Use::Input) doom = "a struct sets unknown fields";
            break;
        case 4:
            claimed = one_in(2) ? absurd() : one_of({0u, 1u, claimed - 1});
            if (use != Use::Inner) doom = "a struct_size is impossible";
    }
    if (doom) turn->doom = doom;
    std::memcpy(bytes.data(), &claimed, 4);
    return use == Use::Output ? output(bytes.size(), bytes.data())
                              : const_cast<void*>(copy(bytes.data(), bytes.size()));
}

uint32_t stride(size_t size) {
    const uint32_t usual = uint32_t(size);
    return slips() ? one_of({0u, usual - 1, usual - 4, usual - 8, usual + 8, usual + 64}) : usual;
}

uint32_t real_count(uint32_t count) { return count > 1 << 24 ? 1 : count; }
