package fatbin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/fatbin/layout"
)

const firstEntry = 16 // its offset in a fatbin

func sample(t testing.TB, name string) []byte {
	t.Helper()
	image, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return image
}

// words returns PTX without the comments and spacing, which fatbinary changes.
func words(ptx []byte) (all []string) {
	for line := range strings.Lines(string(ptx)) {
		code, _, _ := strings.Cut(line, "//")
		all = append(all, strings.Fields(code)...)
	}
	return all
}

func onlyText(image []byte, capability int) ([]byte, error) {
	code, err := PTX(image, capability)
	return bytes.Join(code.Texts, nil), err
}

func withSize(image []byte, size uint64) []byte {
	image = slices.Clone(image)
	binary.LittleEndian.PutUint64(image[firstEntry+sizeAt:], size)
	return image
}

// pack builds a fatbin with one PTX entry for sm_75.
func pack(stored []byte, flags, size uint64) []byte {
	le, header := binary.LittleEndian, make([]byte, layout.RecordHeaderBytes)
	header[kindAt], header[4], header[capabilityAt] = byte(KindPTX), layout.RecordHeaderBytes, 75
	le.PutUint64(header[8:], uint64(len(stored)))
	le.PutUint32(header[packedSizeAt:], uint32(len(stored)))
	le.PutUint64(header[flagsAt:], flags)
	le.PutUint64(header[sizeAt:], size)
	return slices.Concat(le.AppendUint64([]byte("\x50\xed\x55\xba\x01\x00\x10\x00"), uint64(len(header)+len(stored))), header, stored)
}

func TestEveryContainerGivesTheSamePTX(t *testing.T) {
	text := sample(t, "fill.ptx")
	images := map[string][]byte{"text": text, "text and NUL": slices.Concat(text, []byte("\x00junk"))}
	for _, name := range []string{"plain.fatbin", "lz4.fatbin", "zstd.fatbin", "cuda12.fatbin"} {
		images[name] = sample(t, name)
	}
	for name, image := range images {
		got, err := onlyText(image, 90)
		require.NoError(t, err, name)
		assert.Empty(t, cmp.Diff(words(text), words(got)), name)
	}
}

func TestEntries(t *testing.T) {
	ptx := func(t Target, c Compression) Entry {
		return Entry{Kind: KindPTX, Target: t, Version: Version{9, 0}, Compression: c}
	}
	sm75 := Target{75, Portable}
	for name, want := range map[string][]Entry{
		"plain.fatbin":  {{Kind: KindCubin, Target: sm75, Version: Version{1, 8}}, ptx(sm75, Plain)},
		"lz4.fatbin":    {ptx(sm75, LZ4)},
		"cuda12.fatbin": {ptx(sm75, LZ4)},
		"targets.fatbin": {
			ptx(Target{80, Portable}, Zstd), ptx(Target{86, Portable}, Zstd), ptx(Target{90, Specific}, Zstd),
			ptx(Target{90, Portable}, Zstd), ptx(Target{100, Family}, Zstd),
		},
	} {
		got, err := Entries(sample(t, name))
		require.NoError(t, err)
		assert.Empty(t, cmp.Diff(want, got, cmpopts.IgnoreUnexported(Entry{})), name)
	}
	_, err := Entries(sample(t, "fill.ptx"))
	require.ErrorIs(t, err, ErrUnknown)
}

func TestDataOfOtherKinds(t *testing.T) {
	entries, err := Entries(sample(t, "noptx.fatbin"))
	require.NoError(t, err)
	require.Len(t, entries, 2)
	cubin, err := entries[0].Data()
	require.NoError(t, err)
	assert.Equal(t, layout.ELF, layout.Identify(cubin))
	require.NoError(t, layout.Check(cubin))
	_, err = entries[1].Data()
	require.ErrorContains(t, err, "reading link-time IR for sm_90 is not implemented")
}

func TestTheBestTargetIsChosen(t *testing.T) {
	for capability, want := range map[int]string{80: "sm_80", 86: "sm_86", 89: "sm_86", 90: "sm_90a", 100: "sm_100f", 103: "sm_100f", 120: "sm_90"} {
		text, err := onlyText(sample(t, "targets.fatbin"), capability)
		require.NoError(t, err)
		assert.Contains(t, string(text), ".target "+want+"\n", capability)
	}
}

func TestPTXStandsForMachineCode(t *testing.T) {
	for _, tc := range []struct {
		file       string
		capability int
		target     string
		substitute bool
	}{
		{"lineinfo.cubin", 80, "sm_80", false},
		{"lineinfo.cubin", 89, "sm_80", false},
		{"lineinfo.fatbin", 89, "sm_86", false},
		{"lineinfo.fatbin", 80, "sm_75", false},
		{"lineinfo.fatbin", 90, "sm_75", false},
		{"newer.fatbin", 86, "sm_100", true},
		{"newer.fatbin", 120, "sm_120", false},
	} {
		code, err := PTX(sample(t, tc.file), tc.capability)
		require.NoError(t, err, "%v", tc)
		require.Len(t, code.Texts, 1)
		assert.Contains(t, string(code.Texts[0]), "\n.target "+tc.target+"\n", "%v", tc)
		assert.Equal(t, tc.substitute, code.Substitute, "%v", tc)
	}
	for _, capability := range []int{75, 90} {
		for _, file := range []string{"lineinfo.cubin", "newer.fatbin"} {
			_, err := PTX(sample(t, file), capability)
			require.ErrorIs(t, err, ErrTarget, "a card refuses %s on %d", file, capability)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	hostObject := sample(t, "linked.cubin")
	hostObject[18] = 62
	lz4, zst := sample(t, "lz4.fatbin"), sample(t, "zstd.fatbin")
	size := binary.LittleEndian.Uint64(zst[firstEntry+sizeAt:])
	for _, tc := range []struct {
		image []byte
		kind  error
		text  string
	}{
		{sample(t, "linked.cubin"), ErrNoPTX, "only machine code; give nvcc -gencode arch=compute_75,code=compute_75 to add PTX, or give it or ptxas -lineinfo"},
		{sample(t, "noptx.fatbin"), ErrNoPTX, "holds machine code for sm_80, link-time IR for sm_90; give nvcc -gencode"},
		{[]byte("\x50\xed\x55\xba\x01\x00\x10\x00\x00\x00\x00\x00\x00\x00\x00\x00"), ErrNoPTX, "holds nothing"},
		{sample(t, "targets.fatbin"), ErrTarget, "compute capability 7.5 runs none of PTX for sm_80, PTX for sm_86, PTX for sm_90a"},
		{nil, ErrUnknown, "it is empty"},
		{[]byte("\x89PNG"), ErrUnknown, "starts with 89 50 4e 47"},
		{hostObject, ErrUnknown, "for a CPU"},
		{sample(t, "linked.cubin")[:100], ErrDamaged, "cut short"},
		{zst[:100], ErrDamaged, "cut short"},
		{withSize(zst, size-1), ErrDamaged, "does not decompress"},
		{withSize(lz4, size-1), ErrDamaged, "does not decompress"},
		{withSize(zst, size+1), ErrDamaged, "in its header"},
		{withSize(lz4, size+1), ErrDamaged, "in its header"},
		{withSize(zst, MaxEntryBytes), ErrDamaged, "cannot expand to"},
		{withSize(lz4, 1<<20), ErrDamaged, "cannot expand to"},
		{withSize(zst, MaxEntryBytes+1), ErrTooLarge, "the limit is 268435456"},
		{pack([]byte{1, 2, 3}, 0, 0), ErrDamaged, "PTX for sm_75 entry is not text"},
	} {
		_, err := onlyText(tc.image, 75)
		assert.Equal(t, []error{tc.kind}, kinds(err), tc.text)
		assert.ErrorContains(t, err, tc.text)
	}
}

func kinds(err error) []error {
	return slices.DeleteFunc([]error{ErrNoPTX, ErrTarget, ErrDamaged, ErrTooLarge, ErrUnknown},
		func(kind error) bool { return !errors.Is(err, kind) })
}

func TestAStreamCannotOutgrowItsHeader(t *testing.T) {
	// A streamed frame does not state its size, so only decoding shows the excess.
	var frame bytes.Buffer
	w, err := zstd.NewWriter(&frame, zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	_, err = w.Write(bytes.Repeat([]byte{' '}, 1<<20))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	text, err := onlyText(pack(frame.Bytes(), flagZstd, 1<<20), 75)
	require.NoError(t, err)
	require.Len(t, text, 1<<20)

	bomb := pack(bytes.Repeat(frame.Bytes(), 2048), flagZstd, 1000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = PTX(bomb, 75)
	runtime.ReadMemStats(&after)
	require.ErrorIs(t, err, ErrDamaged)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4<<20))
}

func FuzzPTX(f *testing.F) {
	for _, name := range []string{"fill.ptx", "linked.cubin", "plain.fatbin", "lz4.fatbin", "zstd.fatbin", "noptx.fatbin", "targets.fatbin", "lineinfo.cubin", "lineinfo.fatbin"} {
		f.Add(sample(f, name), 90)
	}
	f.Fuzz(func(t *testing.T, image []byte, capability int) {
		text, err := onlyText(image, capability)
		if err != nil {
			require.Len(t, kinds(err), 1, "%v", err)
			return
		}
		require.NotContains(t, string(text), "\x00")
	})
}
