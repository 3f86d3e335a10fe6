package abi

// IPCLazyPeerAccess is the one flag with which a handle of memory is opened.
const (
	IPCLazyPeerAccess uint32 = 1 // CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS
)
