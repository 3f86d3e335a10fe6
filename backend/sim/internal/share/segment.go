package share

import (
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
)

// Kind is what a segment holds.
type Kind uint8

// The kinds of segment.
const (
	Memory Kind = iota + 1
	Event
	Physical
	Pool
	PoolMemory
)

func (k Kind) String() string {
	return [...]string{Memory: "allocation", Event: "event", Physical: "physical memory", Pool: "pool", PoolMemory: "allocation of a pool"}[k]
}

// Token tells a segment from every other that there has been.
type Token [16]byte

// Info is what the maker of a segment tells the processes that open it.
type Info struct {
	Kind   Kind
	Token  Token
	Device cu.UUID
	// Pool is the token of the pool that some memory is from.
	Pool Token
	// Location and TilePool are those of physical memory.
	Location   cu.LocationType
	LocationID int32
	TilePool   bool
}

// A segment's file starts with its count of visitors and its Info. That room is a whole page on any machine.
const (
	infoOffset = 8
	headerSize = 64 << 10
)

// Each description of the file locks some of these bytes. The kernel drops the locks when it
// is closed, however its process ends, so they show who is still there.
const (
	heldLock     = iota // by every Segment
	makerLock           // by the one that was made, and not opened
	exportedLock        // by each exported file
)

// Segment is bytes that processes share. They are in a file with no name, which only its
// user can open, and which ends with its last descriptor and mapping.
type Segment struct {
	Info
	// Opened says that another simulator made it.
	Opened bool
	// Of is what it is the bytes of, for its owner to set.
	Of any

	all     *Files
	file    *os.File
	mapping []byte
}

// NewSegment returns size bytes of zeros. Where there is no such thing, it is [cu.ErrNotSupported].
func (s *Files) NewSegment(info Info, size int) (*Segment, error) {
	_, _ = rand.Read(info.Token[:]) // which never fails
	file, err := createFile(info.Token, headerSize+size)
	if err != nil {
		return nil, err
	}
	g := &Segment{Info: info, file: file}
	if err := s.attach(g, headerSize+size); err != nil {
		return nil, err
	}
	_, _ = binary.Encode(g.mapping[infoOffset:], binary.LittleEndian, info) // which fits
	return g, nil
}

func (s *Files) attach(g *Segment, size int) (err error) {
	if err = lock(g.file, heldLock); err == nil && !g.Opened {
		err = lock(g.file, makerLock)
	}
	if err == nil {
		g.mapping, err = mapFile(g, size)
	}
	if err != nil {
		_ = g.file.Close() // nothing was written
		return apierr.New(cu.ErrMapFailed, "memory cannot be shared with another process: %v", err)
	}
	if s.segments == nil {
		s.segments = map[Token]*Segment{}
	}
	if g.all, s.segments[g.Token] = s, g; g.Opened {
		g.visitors().Add(1)
	}
	return nil
}

// visitors counts the simulators that have opened the segment and not closed it, though they may have ended.
func (g *Segment) visitors() *atomic.Int32 { return (*atomic.Int32)(unsafe.Pointer(&g.mapping[0])) }

// open takes over a file. If the simulator has that segment already, it returns the same.
func (s *Files) open(file *os.File, kind Kind) (*Segment, error) {
	g := &Segment{Opened: true, file: file}
	header := make([]byte, binary.Size(g.Info))
	stat, err := file.Stat()
	if err == nil {
		_, err = file.ReadAt(header, infoOffset)
	}
	if err == nil {
		_, err = binary.Decode(header, binary.LittleEndian, &g.Info)
	}
	switch known := s.segments[g.Token]; {
	case err != nil || stat.Size() < headerSize || g.Kind != kind || stat.Size() == headerSize && kind != Pool:
		g, err = nil, apierr.Invalid("it stands for no %v", kind)
	case known != nil:
		g = known
	default:
		if err := s.attach(g, int(stat.Size())); err != nil {
			return nil, err
		}
		return g, nil
	}
	_ = file.Close() // it was only read
	return g, err
}

// Bytes returns what is shared. After Close it is private zeros, for work that comes too late.
func (g *Segment) Bytes() []byte { return g.mapping[headerSize:] }

// Close leaves the bytes to the other processes.
func (g *Segment) Close() {
	if g.file == nil {
		return
	}
	if delete(g.all.segments, g.Token); g.Opened {
		g.visitors().Add(-1)
	}
	detach(g.mapping)
	_ = g.file.Close() // nothing is buffered
	g.file, g.Of = nil, nil
}

// Ticket names a segment by its maker's descriptor, so it is good for as long as that has it open.
type Ticket struct {
	Process, Descriptor int32
	Token               Token
}

// TicketSize is the bytes of a ticket with its checksum.
const TicketSize = 28

// PutTicket writes the segment's ticket.
func (g *Segment) PutTicket(to []byte) {
	n, _ := binary.Encode(to, binary.LittleEndian, Ticket{int32(os.Getpid()), int32(g.file.Fd()), g.Token})
	binary.LittleEndian.PutUint32(to[n:], crc32.ChecksumIEEE(to[:n]))
}

// OpenTicket returns the segment of a ticket, which in raw is followed by zeros. It never waits.
func (s *Files) OpenTicket(raw []byte, kind Kind) (*Segment, error) {
	var t Ticket
	n, _ := binary.Decode(raw, binary.LittleEndian, &t)
	if binary.LittleEndian.Uint32(raw[n:]) != crc32.ChecksumIEEE(raw[:n]) || slices.Max(raw[TicketSize:]) != 0 {
		return nil, apierr.Invalid("the handle is damaged, or no simulator made it")
	}
	file, err := openTicket(t)
	if err != nil {
		return nil, apierr.Within(err, "the %v of process %d", kind, t.Process)
	}
	g, err := s.open(file, kind)
	return g, apierr.Within(err, "the handle")
}

// OpenFile returns the segment of a file from [Files.Export], which stays the caller's.
func (s *Files) OpenFile(file *os.File, kind Kind) (*Segment, error) {
	own, err := reopen(file)
	if err != nil {
		return nil, apierr.Invalid("the file is no %v that a simulator exported", kind)
	}
	g, err := s.open(own, kind)
	return g, apierr.Within(err, "the file")
}

// export returns a new description of the file, whose lock lasts until its last copy is closed.
func (g *Segment) export() (*os.File, error) {
	file, err := reopen(g.file)
	if err == nil {
		if err = lock(file, exportedLock); err != nil {
			_ = file.Close() // nothing was written
		}
	}
	if err != nil {
		return nil, apierr.New(cu.ErrOperatingSystem, "%v", err)
	}
	return file, nil
}

func (g *Segment) exported() bool { return g.file != nil && isLocked(g.file, exportedLock) }

// Company is which other processes could store to shared memory.
type Company struct {
	// Present says that some have it open, Lost that some which had it are gone, and Expected
	// that some of it has yet to be opened.
	Present, Lost, Expected bool
}

// Company returns that of one segment.
func (g *Segment) Company() Company {
	// A visitor that comes or goes while the lock is looked at is counted only before or only after.
	visited := g.visitors().Load() > 0
	switch ownedByMaker := g.Kind != Physical; {
	case g.Opened && ownedByMaker && !isLocked(g.file, makerLock):
		return Company{Lost: true}
	case isLocked(g.file, heldLock):
		return Company{Present: true}
	case visited && g.visitors().Load() > 0:
		return Company{Lost: true}
	default:
		return Company{Expected: true}
	}
}

// Company returns that of all segments together.
func (s *Files) Company() (all Company) {
	for _, g := range s.segments {
		if g.Kind != Pool {
			c := g.Company()
			all = Company{all.Present || c.Present, all.Lost || c.Lost, all.Expected || c.Expected}
		}
	}
	return all
}
