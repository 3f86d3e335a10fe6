package machine

import (
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/procfs"
)

// CheckMapped refuses memory that a copy would crash on, as a card does when it pins the
// pages. Only Linux can tell.
func CheckMapped(addr uint64, bytes int, write bool) error {
	maps, err := procfs.Mappings()
	if err != nil {
		return nil //nolint:nilerr // what cannot be checked is trusted
	}
	at := addr
	for _, m := range maps {
		if at-addr >= uint64(bytes) || at < uint64(m.Start) || at >= uint64(m.End) || !m.Read {
			continue
		}
		if write && !m.Write {
			return apierr.Invalid("the process cannot write to %#x, which needs %v", at, cu.RegisterReadOnly)
		}
		at = uint64(m.End)
	}
	if at-addr < uint64(bytes) {
		return apierr.Invalid("of the %d bytes at %#x, the process cannot read %#x", bytes, addr, at)
	}
	return nil
}
