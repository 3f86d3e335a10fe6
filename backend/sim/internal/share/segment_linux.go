package share

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
)

// Supported says whether this system has segments.
const Supported = true

const (
	namePrefix = "cutwin-"
	// With these no process can cut the file short under another's mapping.
	seals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_SEAL
)

func nameOf(t Token) string { return fmt.Sprintf("%s%x", namePrefix, t) }

func createFile(t Token, size int) (*os.File, error) {
	fd, err := unix.MemfdCreate(nameOf(t), unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, apierr.New(cu.ErrOperatingSystem, "memory cannot be shared with another process: memfd_create: %v", err)
	}
	file := os.NewFile(uintptr(fd), "shared memory")
	if err = errors.Join(file.Chmod(0o600), file.Truncate(int64(size))); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, seals)
	}
	if err != nil {
		return nil, apierr.New(cu.ErrOperatingSystem, "memory cannot be shared with another process: %v", errors.Join(err, file.Close()))
	}
	return file, nil
}

// openNamed opens the file of one of our descriptors anew, if it is a segment of our user whose name starts so.
// Nothing else is ever opened: a pipe could block, and a device could do anything.
func openNamed(fd uintptr, name string) (*os.File, error) {
	path := fmt.Sprint("/proc/self/fd/", fd)
	var stat unix.Stat_t
	if target, err := os.Readlink(path); err != nil || !strings.HasPrefix(strings.TrimPrefix(target, "/"), "memfd:"+name) ||
		unix.Fstat(int(fd), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, fs.ErrNotExist
	}
	if int(stat.Uid) != os.Geteuid() {
		return nil, fs.ErrPermission
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if has, err := unix.FcntlInt(file.Fd(), unix.F_GET_SEALS, 0); err != nil || has&seals != seals {
		return nil, errors.Join(fs.ErrNotExist, file.Close())
	}
	return file, nil
}

func reopen(file *os.File) (own *os.File, err error) {
	conn, errConn := file.SyscallConn()
	if errConn == nil {
		errConn = conn.Control(func(fd uintptr) { own, err = openNamed(fd, namePrefix) })
	}
	return own, errors.Join(err, errConn)
}

func openTicket(t Ticket) (file *os.File, err error) {
	fd, err := unix.Open(fmt.Sprintf("/proc/%d/fd/%d", t.Process, t.Descriptor), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err == nil {
		file, err = openNamed(uintptr(fd), nameOf(t.Token))
		_ = unix.Close(fd) // it only named the file
	}
	switch {
	case err == nil:
		return file, nil
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH):
		return nil, apierr.Invalid("it is gone: that process has freed it, has ended, or is in another container")
	case errors.Is(err, fs.ErrPermission):
		return nil, apierr.Invalid("it is out of reach: that process has ended, is another user's, or hides its descriptors")
	default:
		return nil, apierr.New(cu.ErrOperatingSystem, "%v", err)
	}
}

func lock(file *os.File, at int64) error {
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: at, Len: 1})
}

// isLocked reports whether another description of the file has that lock.
func isLocked(file *os.File, at int64) bool {
	l := unix.Flock_t{Type: unix.F_WRLCK, Start: at, Len: 1}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &l) == nil && l.Type != unix.F_UNLCK
}

const readWrite = unix.PROT_READ | unix.PROT_WRITE

// mapFile gives the file addresses, which last for as long as g can be reached.
func mapFile(g *Segment, size int) ([]byte, error) {
	at, err := unix.MmapPtr(int(g.file.Fd()), 0, nil, uintptr(size), readWrite, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	runtime.AddCleanup(g, func(at unsafe.Pointer) { _ = unix.MunmapPtr(at, uintptr(size)) }, at)
	return unsafe.Slice((*byte)(at), size), nil
}

// detach lets go of a mapping's file now, which the collector might not do for long.
func detach(mapping []byte) {
	_, _ = unix.MmapPtr(-1, 0, unsafe.Pointer(&mapping[0]), uintptr(len(mapping)), readWrite, // if this fails, the collector still will
		unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
}
