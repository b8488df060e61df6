// The log of calls, and what is asked of every one.

#include <fenv.h>
#include <signal.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "misuse.hpp"

namespace {

constexpr unsigned hang_seconds = 120;
constexpr uint64_t logged = 48;
// Those that a Pascal program unmasks.
constexpr int pascal_traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

struct Entry {
    const char* name;
    int thread, callbacks;
    size_t count;
    uint64_t arguments[8];
    // Null until the call returns.
    const char* status;
    char message[160];
};

std::mutex model_lock;
Entry entries[logged];
uint64_t made;
// The callbacks that began in the race and have not returned.
int rivals;
std::map<std::string, Tally, std::less<>> tallies;

void print_last_calls() {
    for (uint64_t number = made < logged ? 0 : made - logged; number < made; number++) {
        const Entry& entry = entries[number % logged];
        std::fprintf(stderr, "%" PRIu64 " [%d] %*s%s(", number, entry.thread, 2 * entry.callbacks, "",
                     entry.name);
        for (size_t at = 0; at < entry.count; at++)
            std::fprintf(stderr, "%s%#" PRIx64, at ? ", " : "", entry.arguments[at]);
        std::fprintf(stderr, ") %s %s\n", entry.status ? entry.status : "has not returned", entry.message);
    }
}

bool is_fault(kakan_status status) { return status == KAKAN_ERROR_PANIC || status == KAKAN_ERROR_DRIVER; }

} // namespace

void fail(const char* file, int line, const std::string& message) {
    print_last_calls();
    std::fprintf(stderr, "%s:%d: %s\n", file, line, message.c_str());
    std::_Exit(1);
}

void watch_for_crashes() {
    struct sigaction action {};
    action.sa_flags = SA_RESETHAND;
    action.sa_handler = [](int number) {
        print_last_calls();
        std::fprintf(stderr, "%s\n", number == SIGALRM ? "a call hangs" : strsignal(number));
        raise(number);
    };
    for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGALRM})
        sigaction(number, &action, nullptr);
}

void lock_model() { model_lock.lock(); }
void unlock_model() { model_lock.unlock(); }
uint64_t calls_made() { return made; }
Tally tally(const std::string& name) { return tallies[name]; }

void check_event(const kakan_event& event) {
    if (is_fault(event.status)) fail(__FILE__, __LINE__, std::string("an event says: ") + event.message);
}

void Call::begin(const char* name, std::initializer_list<uint64_t> arguments) {
    static thread_local const int thread = gettid();
    name_ = name, number_ = made++;
    Entry& entry = entries[number_ % logged];
    entry = {name, thread - getpid(), turn->callbacks, 0, {}, nullptr, ""};
    for (const uint64_t argument : arguments) entry.arguments[entry.count++] = argument;
    // Only by the first thread, so that the others cannot hide that it hangs.
    if (entry.thread == 0) alarm(hang_seconds);
    traps_ = one_in(2) ? pascal_traps : 0;
    unlock_model();
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(traps_);
    traps_ = fegetexcept();
}

void Call::end() {
    const int traps = fedisableexcept(FE_ALL_EXCEPT);
    lock_model();
    const char* message = status == KAKAN_OK || status == KAKAN_EMPTY ? "" : kakan_error_message();
    const auto check = [&](bool holds, const char* what, const char* why = "") {
        if (!holds) fail(__FILE__, __LINE__, std::string("kakan_") + name_ + " " + what + why);
    };
    if (made - number_ <= logged) {
        Entry& entry = entries[number_ % logged];
        entry.status = kakan_status_name(status);
        std::snprintf(entry.message, sizeof entry.message, "%s", message);
    }
    auto found = tallies.find(name_);
    Tally& counts = found == tallies.end() ? tallies[name_] : found->second;
    counts.calls++, counts.successes += status == KAKAN_OK;

    check(!is_fault(status), "says: ", message);
    check(traps == traps_, "changed the floating-point traps");
    if (status == KAKAN_OK) {
        check(!turn->doom, "succeeded, though ", turn->doom);
    } else {
        check(status == KAKAN_EMPTY || *message, "failed with no message");
        for (const auto& [bytes, before] : turn->outputs)
            check(before.compare(0, before.size(), bytes, before.size()) == 0, "failed, but wrote an output");
    }
    turn->doom = nullptr;
    turn->outputs.clear();
}

Callback::Callback(uint64_t context, uint64_t seed) : traps_(fedisableexcept(FE_ALL_EXCEPT)) {
    lock_model();
    rivals += is_rival_ = is_racing;
    turn_ = new Turn(turn ? roll() : seed);
    turn_->context = context;
    turn_->callbacks++;
}

Callback::~Callback() {
    delete turn_;
    rivals -= is_rival_;
    unlock_model();
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(traps_);
}

void end_race() {
    is_racing = false;
    while (rivals > 0) unlock_model(), usleep(1000), lock_model();
    forget_dead();
}
