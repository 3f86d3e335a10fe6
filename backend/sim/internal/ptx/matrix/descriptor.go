package matrix

// chunkBytes is the unit in which a descriptor places a matrix.
const chunkBytes = 16

// A descriptor says how a factor of wgmma lies in shared memory.
type descriptor struct {
	start, leading, stride uint32
	// row is the bytes that a swizzle spans, and phase the row of 128 bytes at which its pattern begins.
	row, phase uint32
}

func decodeDescriptor(bits uint64) descriptor {
	field := func(at int) uint32 { return uint32(bits>>at) & (1<<14 - 1) * chunkBytes }
	return descriptor{field(0), field(16), field(32), [...]uint32{chunkBytes, 128, 64, 32}[bits>>62], uint32(bits>>49) & 7}
}

// place returns the shared address of the chunk that lies at an offset before the swizzle.
func (d *descriptor) place(offset uint32) uint32 {
	const addressBits = 18
	at := d.start + offset
	return (at ^ (at>>7-d.phase)*chunkBytes&(d.row-1)) & (1<<addressBits - 1)
}

// alongK appends the chunks of a matrix whose rows run along k, row by row.
func (d *descriptor) alongK(chunks []uint32, rows, rowChunks uint32) []uint32 {
	for row := range rows {
		for k := range rowChunks {
			chunks = append(chunks, d.place(row/8*d.stride+row%8*d.row+k*chunkBytes/d.row*d.leading+k*chunkBytes%d.row))
		}
	}
	return chunks
}

// acrossK appends the chunks of a transposed matrix of 16-bit elements: for each 8 rows, one for each k.
func (d *descriptor) acrossK(chunks []uint32, rows, depth uint32) []uint32 {
	nextRows, nextK := d.leading, d.stride
	if d.row == chunkBytes {
		nextRows, nextK = nextK, nextRows
	}
	for band := range rows / 8 {
		first := band*chunkBytes/d.row*nextRows + band*chunkBytes%d.row
		for k := range depth {
			chunks = append(chunks, d.place(first+k/8*nextK+k%8*d.row))
		}
	}
	return chunks
}
