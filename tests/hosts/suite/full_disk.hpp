#ifndef FULL_DISK_HPP
#define FULL_DISK_HPP

#include <sys/resource.h>

#include <csignal>

#include "harness.hpp"

// While it lasts, no file can grow past this size, as on a full disk.
class FullDisk {
public:
    explicit FullDisk(uint64_t bytes) {
        std::signal(SIGXFSZ, SIG_IGN);
        CHECK(getrlimit(RLIMIT_FSIZE, &usual_) == 0);
        const rlimit limit{bytes, usual_.rlim_max};
        CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    }
    ~FullDisk() { setrlimit(RLIMIT_FSIZE, &usual_); }

private:
    rlimit usual_{};
};

#endif
