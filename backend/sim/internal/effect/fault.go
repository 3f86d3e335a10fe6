package effect

// Cause is why work could not do what it was told.
type Cause uint8

// The causes. Those before UnmappedTile end the work, and its context.
const (
	// OutOfBounds is past an edge of the region, or of shared or local memory.
	OutOfBounds Cause = iota
	Misaligned
	// WildAddress is near no region, and UnmappedAddress in a reservation that has nothing there.
	WildAddress
	UnmappedAddress
	FreedAddress
	// NoAccess is memory that the device may not use, and LostAccess a graph's that it once could.
	NoAccess
	LostAccess
	// ClosedObject is a texture or surface, FreedTexels the memory under one, and
	// UnreachableTexels such memory that is not all there.
	ClosedObject
	FreedTexels
	UnreachableTexels
	// StuckBarrier has all of a block's threads waiting.
	StuckBarrier
	// StarvedBarrier is a phase of an mbarrier that waits for bytes which no copy brings.
	StarvedBarrier
	// UnmappedTile is a part of an array that reads as zero.
	UnmappedTile
	// NotFinite is a NaN or an infinity that is made from finite values, and NaNOfInfinity a NaN from others that are no NaN.
	NotFinite
	NaNOfInfinity
)

// Fault is a thing that work could not do.
type Fault struct {
	Cause Cause
	// What is the headline, which the context's error repeats.
	What Text
	// Verb is "read", "written" or "used", or empty.
	Verb string
	// The rest is known of some faults. Through is the texture or surface that a thread used.
	Region  *Region
	At      *Location
	Through Subject
	Copy    *Location // the last to bring bytes to a StarvedBarrier
	Exit    *Location // where what is NotFinite leaves its thread, unless that is At
}

// Verb returns the word for an access in a report.
func Verb(write bool) string {
	if write {
		return "written"
	}
	return "read"
}
