package conformance

import (
	_ "embed"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/cutwin/cutwin/cu"
)

// sweepCases ask many questions of one kind. Each checks the answers that the documentation
// fixes, and records them all, for comparison with another card or with the simulator.
// Recordings are compared by question, so a sweep's inputs must never change.
func sweepCases() []Case {
	return slices.Concat(arithmeticSweeps(), tensorSweeps(), wgmmaSweeps(), boxSweeps(), imageSweeps(), edgeSweeps())
}

// expect is an assertion that keeps a sweep's message short, however many answers are wrong.
func (t *scene) expect(holds bool, format string, args ...any) {
	const shown = 8
	if holds {
		return
	}
	if t.misses++; t.misses <= shown {
		t.Errorf(format, args...)
	} else if t.misses == shown+1 {
		t.Errorf("and more")
	}
}

// seeded returns a generator whose numbers depend only on name.
func seeded(name string) *rand.PCG {
	return rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(name))), 1)
}

func digest(results []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(results)) }

func hexWords(words []uint64) string { return strings.Trim(fmt.Sprintf("%x", words), "[]") }

//go:embed ptx/forms.txt
var formsText string

// tier is the least target and PTX version that have an instruction.
type tier struct{ capability, major, minor int }

func (r tier) header() string {
	return fmt.Sprintf(".version %d.%d\n.target sm_%d\n.address_size 64\n", r.major, r.minor, r.capability)
}

// reaches reports whether the card and its driver can run a tier.
func (t *scene) reaches(r tier) bool {
	release := 12000 + 10*r.minor
	if r.minor >= 6 {
		release += 10 // PTX 8.5 served two releases.
	}
	return t.capability() >= r.capability && must(t.drv.Version()) >= cu.Version(release)
}

// form is an instruction with all its modifiers, and the kinds of its operands.
type form struct {
	tier
	name, operands string
}

func (f form) opcode() string {
	opcode, _, _ := strings.Cut(f.name, ".")
	return opcode
}

func (f form) has(modifier string) bool { return strings.Contains(f.name+".", "."+modifier+".") }

// numbers returns the types that the form names.
func (f form) numbers() (all []*number) {
	for word := range strings.SplitSeq(f.name, ".") {
		if n := numbers()[word]; n != nil {
			all = append(all, n)
		}
	}
	return all
}

var forms = sync.OnceValue(func() (all []form) {
	var r tier
	for line := range strings.Lines(formsText) {
		if line[0] == '#' {
			must(fmt.Sscanf(line, "# %d %d.%d", &r.capability, &r.major, &r.minor))
			continue
		}
		name, operands, _ := strings.Cut(strings.TrimSpace(line), " ")
		all = append(all, form{r, name, operands})
	}
	return all
})

// eachModule gives run the forms that match and that the card has, in lots that can share a module.
func (t *scene) eachModule(matches func(form) bool, run func(lot []form)) {
	const most = 128
	var lot []form
	reached := map[tier]bool{}
	for _, f := range forms() {
		if _, asked := reached[f.tier]; !asked {
			reached[f.tier] = t.reaches(f.tier)
		}
		if !reached[f.tier] || !matches(f) {
			continue
		}
		if len(lot) == most || len(lot) > 0 && lot[0].tier != f.tier {
			run(lot)
			lot = nil
		}
		lot = append(lot, f)
	}
	if len(lot) > 0 {
		run(lot)
	}
}
