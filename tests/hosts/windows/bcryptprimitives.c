// Rust's standard library imports this from every Windows since 10, but Wine 8 lacks it.

#include <windows.h>

BOOLEAN NTAPI SystemFunction036(void* bytes, ULONG size);

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE* bytes, SIZE_T size) {
    return SystemFunction036(bytes, (ULONG)size);
}
