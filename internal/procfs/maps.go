package procfs

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/cu"
)

// Mapping is a range of the process's addresses.
type Mapping struct {
	Start, End          cu.DevicePtr
	Read, Write, Shared bool
	// File is a path, a name such as "[heap]", or "". Offset is that of Start in it.
	File   string
	Offset uint64
}

// Mappings returns them in order. Only Linux can tell.
func Mappings() (all []Mapping, err error) {
	maps, err := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		var m Mapping
		var r, w, x, s rune
		if _, err := fmt.Sscanf(line, "%x-%x %c%c%c%c %x", &m.Start, &m.End, &r, &w, &x, &s, &m.Offset); err != nil {
			return nil, err
		}
		m.Read, m.Write, m.Shared = r == 'r', w == 'w', s == 's'
		if fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6); len(fields) == 6 {
			m.File = strings.TrimLeft(fields[5], " ")
		}
		all = append(all, m)
	}
	return all, err
}

// AnyShared reports whether another process may be able to write to any of these
// ranges of our addresses.
func AnyShared(ranges []cu.Range) bool {
	if len(ranges) == 0 {
		return false
	}
	maps, err := Mappings()
	return err != nil || slices.ContainsFunc(maps, func(m Mapping) bool {
		return m.Shared && slices.ContainsFunc(ranges, func(r cu.Range) bool { return r.Ptr < m.End && m.Start < r.Ptr.Add(r.Bytes) })
	})
}
