// Memory and events of other processes. The handles are the driver's, and pass by value.

#include "runtime.h"

int32_t cuIpcGetMemHandle(void *exported, address ptr);
int32_t cuIpcOpenMemHandle_v2(address *ptr, struct cudaIpcMemHandle_t exported, uint32_t flags);
int32_t cuIpcCloseMemHandle(address ptr);
int32_t cuIpcGetEventHandle(void *exported, handle event);
int32_t cuIpcOpenEventHandle(handle *event, struct cudaIpcMemHandle_t exported);

result rtIpcGetMemHandle(void *exported, address ptr) { return cuIpcGetMemHandle(exported, ptr); }

result rtIpcOpenMemHandle(address *ptr, struct cudaIpcMemHandle_t exported, uint32_t flags) { return cuIpcOpenMemHandle_v2(ptr, exported, flags); }

result rtIpcCloseMemHandle(address ptr) { return cuIpcCloseMemHandle(ptr); }

result rtIpcGetEventHandle(void *exported, handle event) { return cuIpcGetEventHandle(exported, event); }

result rtIpcOpenEventHandle(handle *event, struct cudaIpcMemHandle_t exported) { return cuIpcOpenEventHandle(event, exported); }
