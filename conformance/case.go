// Package conformance holds every backend to the same rules. It knows only
// packages cu and blas, so it also tests a wrapper or a backend of your own:
//
//	func TestConformance(t *testing.T) {
//		conformance.Run(t, conformance.Config{Open: openMine})
//	}
//
// A case checks one rule. A probe asks something that nobody knows of a card; it
// records the answer and counts as no pass. A sweep is a case that also records many answers.
package conformance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/cu"
)

// Case is a case or a probe.
type Case struct {
	// Name is a path, so that a prefix selects a subtree. Probes start with "probe/".
	Name string
	// Rule is what a case checks, or what a probe asks.
	Rule     string
	Evidence Evidence
	// Isolated is set if the case may poison a context or upset the driver, and so
	// gets a process of its own where [Config.Isolate] can give one.
	Isolated bool
	// Varies is set for a probe whose answers depend on load or settings, so that
	// they are no ground for a difference.
	Varies bool
	// Devices and Peers are set in a run. Devices has the ordinal of the device under test and, for
	// a case of a link, that of the far end. Peers is [Config.Peers] for this case.
	Devices, Peers []int

	// primary is set for a case that runs in the primary context, which a runner may keep
	// alive, and bare for one that needs no context and no process of its own.
	primary, bare bool
	// ofMachine is set for a probe of the other devices, which no profile describes.
	ofMachine bool
	needs     []need
	run       func(t *scene)
}

// IsProbe reports whether c only records answers.
func (c Case) IsProbe() bool { return strings.HasPrefix(c.Name, "probe/") }

// OfLink reports whether c runs once for each link between [Config.Devices].
func (c Case) OfLink() bool {
	return strings.HasPrefix(c.Name, "peer/") || strings.HasPrefix(c.Name, "health/link/") || c.Name == "probe/peer/link"
}

// Evidence says why a rule is believed. It starts with "documented", "reported",
// "contract", "inferred" or "unknown".
type Evidence string

const (
	documented Evidence = "documented by NVIDIA"
	contract   Evidence = "contract of package cu"
	inferred   Evidence = "inferred; no card has confirmed it"
	unknown    Evidence = "unknown"
)

func reported(card string) Evidence { return Evidence("reported by others for " + card) }

// Cases returns the suite, sorted by name.
func Cases() []Case {
	all := slices.Concat(
		deviceCases(), contextCases(), limitCases(), handleCases(), memoryCases(), bufferCases(),
		copyCases(), fillCases(), streamCases(), eventCases(), hostFuncCases(), cancelCases(),
		memOpCases(), streamAttrCases(), kernelCases(), imageCases(), probes(),
		moreMemoryCases(), graphCases(), conditionalCases(), tensorMapCases(), ipcCases(), arenaCases(), edgeCases(),
		bulkCases(), blasCases(), healthCases(), sweepCases(), cProbes(),
	)
	slices.SortFunc(all, func(a, b Case) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// need returns why a case cannot run, or "".
type need func(t *scene) string

func has(attr cu.DeviceAttr) need {
	return func(t *scene) string {
		if t.attr(attr) == 0 {
			return fmt.Sprintf("needs %v", attr)
		}
		return ""
	}
}

// without starts the reason of a skip that shows no want: the card can do more than the case allows.
const without = "needs a card without "

func lacks(attr cu.DeviceAttr) need {
	return func(t *scene) string {
		if t.attr(attr) != 0 {
			return without + attr.String()
		}
		return ""
	}
}

func driverSince(v cu.Version) need {
	return func(t *scene) string {
		if must(t.drv.Version()) < v {
			return fmt.Sprintf("needs CUDA %v", v)
		}
		return ""
	}
}

func twoDevices(t *scene) string {
	if len(t.others()) == 0 {
		return "needs two devices"
	}
	return ""
}

// rule makes a case.
func rule(name, text string, evidence Evidence, run func(t *scene), needs ...need) Case {
	return Case{Name: name, Rule: text, Evidence: evidence, run: run, needs: needs}
}

func (c Case) isolated() Case {
	c.Isolated = true
	return c
}

func (c Case) varying() Case {
	c.Varies = true
	return c
}

func (c Case) aboutTheMachine() Case {
	c.ofMachine = true
	return c
}
