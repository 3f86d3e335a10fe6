package driver

import "github.com/cutwin/cutwin/backend/sim/internal/check"

// memoryHolder is a child whose leak is no mere warning.
type memoryHolder interface{ heldBytes() int }

func leakOf(ch child) check.Leak {
	h := ch.base()
	l := check.Leak{Name: ch, Kind: h.kind, ID: h.id, Made: h.made}
	if m, ok := ch.(memoryHolder); ok {
		l.Bytes = m.heldBytes()
	}
	return l
}

// leaks lists what the user has left open in c.
func (c *contextCore) leaks() []check.Leak {
	var all []check.Leak
	for h := range c.handles {
		for ch := range h.children {
			all = append(all, leakOf(ch))
		}
	}
	return append(all, c.mem.Leaks()...)
}
