/* A driver, a cuBLAS and a cuRAND for tests/cuda.sh. They open a device, and can load no kernel. */

#include <stdint.h>

enum { CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222 };

#define SUCCEEDS(name) int name(void) { return 0; }
#define GIVES_A_HANDLE(name) int name(uintptr_t *handle) { *handle = 1; return 0; }

SUCCEEDS(cuInit)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuMemFree_v2)
SUCCEEDS(cuMemcpyHtoDAsync_v2)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasDestroy_v2)
SUCCEEDS(curandSetStream)
SUCCEEDS(curandSetPseudoRandomGeneratorSeed)
SUCCEEDS(curandDestroyGenerator)
GIVES_A_HANDLE(cuDevicePrimaryCtxRetain)
GIVES_A_HANDLE(cuCtxGetCurrent)
GIVES_A_HANDLE(cuEventCreate)
GIVES_A_HANDLE(cuMemAlloc_v2)
GIVES_A_HANDLE(cublasCreate_v2)
GIVES_A_HANDLE(curandCreateGenerator)

int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetAttribute(int *value) { *value = 0; return 0; }
int cuModuleLoadData(void) { return CUDA_ERROR_UNSUPPORTED_PTX_VERSION; }
int cuGetErrorString(int error, const char **text) { (void)error; *text = "an old driver"; return 0; }
