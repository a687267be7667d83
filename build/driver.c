/* Stands in for the driver's library, libcuda.so.1, when the CUDA build is linked.
 *
 * candle links that library, and a program that needs it cannot start where it is absent, as on a
 * cluster's login node. Here each of its functions is a jump through a pointer. The pointer leads to
 * the real function if there is one, and otherwise to an error.
 *
 * functions.h has FUNCTION(name) for each function of the toolkit's cuda.h.
 */

#include <dlfcn.h>

#if defined(__x86_64__)
#define JUMP(pointer) "jmp *" pointer "(%rip)"
#elif defined(__aarch64__)
#define JUMP(pointer) "adrp x16, " pointer "\nldr x16, [x16, :lo12:" pointer "]\nbr x16"
#else
#error "CUDA is for x86-64 and Arm"
#endif

enum { CUDA_SUCCESS = 0, CUDA_ERROR_NO_DEVICE = 100 };

static int no_device(void) { return CUDA_ERROR_NO_DEVICE; }

/* cudarc asks the driver to describe each error, even the one that says there is no driver. */
static int describe(int error, const char **text) {
    (void)error;
    *text = "NVIDIA's driver, libcuda.so.1, is not installed here";
    return CUDA_SUCCESS;
}

#define FUNCTION(name)                                                          \
    __attribute__((visibility("hidden"))) void *real_##name = (void *)no_device; \
    __asm__(".pushsection .text\n.balign 4\n.globl " #name "\n.hidden " #name   \
            "\n.type " #name ", %function\n" #name ":\n" JUMP("real_" #name) "\n.popsection");
#include "functions.h"
#undef FUNCTION

__attribute__((constructor)) static void find_driver(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY), *found;
    if (!driver) {
        real_cuGetErrorString = (void *)describe;
        return;
    }
#define FUNCTION(name) \
    if ((found = dlsym(driver, #name))) real_##name = found;
#include "functions.h"
}
