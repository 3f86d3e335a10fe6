package layout

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

const archiveMagic = "!<arch>\n"

// IsArchive reports whether image is a static library.
func IsArchive(image []byte) bool { return bytes.HasPrefix(image, []byte(archiveMagic)) }

// IsObject reports whether image is an ELF file for a CPU, which can hold fatbins.
func IsObject(image []byte) bool {
	const machineAt, machineCUDA = 18, 190
	return Identify(image) == ELF && len(image) >= elfHeaderBytes && le.Uint16(image[machineAt:]) != machineCUDA
}

// Objects returns the object files in a static library. They alias the image.
func Objects(archive []byte) ([][]byte, error) {
	const headerBytes, sizeAt, sizeEnd = 60, 48, 58
	var objects [][]byte
	for at := uint64(len(archiveMagic)); at < uint64(len(archive)); at += at & 1 {
		header, err := within(archive).span("member header", at, headerBytes)
		if err != nil {
			return nil, err
		}
		size, err := strconv.ParseUint(strings.TrimSpace(string(header[sizeAt:sizeEnd])), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%w: its member at byte %d has the size %q", ErrDamaged, at, header[sizeAt:sizeEnd])
		}
		member, err := within(archive).span("member", at+headerBytes, size)
		if err != nil {
			return nil, err
		}
		if IsObject(member) {
			objects = append(objects, member)
		}
		at += headerBytes + size
	}
	return objects, nil
}

// Fatbins returns the relocatable device code that nvcc -dc has put in an object file.
// The fatbins alias the image.
func Fatbins(object []byte) ([][]byte, error) {
	var rest []byte
	err := eachSection(object, func(name string) bool { return name == "__nv_relfatbin" }, func(contents []byte) { rest = contents })
	var fatbins [][]byte
	for ; err == nil && Identify(rest) == Fatbin; rest = bytes.TrimLeft(rest, "\x00") {
		var end int
		_, end, err = fatbinBounds(within(rest))
		fatbins, rest = append(fatbins, rest[:end]), rest[end:]
	}
	return fatbins, err
}

// eachSection calls f with the contents of those sections of an ELF file whose names match. A name may be cut short.
func eachSection(image []byte, match func(name string) bool, f func(contents []byte)) error {
	const longestName = 32
	src := within(image)
	if _, err := elfLength(src); err != nil {
		return err
	}
	table, stride, count := le.Uint64(image[40:]), uint64(le.Uint16(image[58:])), uint64(le.Uint16(image[60:]))
	header := func(i uint64) []byte { return image[table+i*stride:] }
	contents := func(i uint64) ([]byte, error) {
		return src.span("section", le.Uint64(header(i)[24:]), le.Uint64(header(i)[32:]))
	}
	namesIn := uint64(le.Uint16(image[62:]))
	if namesIn >= count {
		return fmt.Errorf("%w: it names its %d sections in section %d", ErrDamaged, count, namesIn)
	}
	names, err := contents(namesIn)
	room := len(image)
	for i := uint64(0); i < count && err == nil; i++ {
		rest := names[min(int(le.Uint32(header(i))), len(names)):]
		if name, _, _ := bytes.Cut(rest[:min(len(rest), longestName)], []byte{0}); match(string(name)) {
			var data []byte
			data, err = contents(i)
			if room -= len(data); room < 0 {
				return fmt.Errorf("%w: its sections overlap", ErrDamaged)
			}
			f(data)
		}
	}
	return err
}
