package graph

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

// DOT returns a graph in Graphviz's language.
func DOT[A Payload](g *Graph[A], verbose bool) []byte {
	d := dot[A]{verbose: verbose}
	d.WriteString("digraph {\n\tnode [shape=box];\n")
	d.graph(g, "\t")
	d.WriteString("}\n")
	return d.Bytes()
}

type dot[A Payload] struct {
	bytes.Buffer
	verbose bool
}

// dotText leaves nothing that Graphviz would read as an escape, an entity or the
// end of the string. Labels are quoted before, so they have no control character.
var dotText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

// maxDotLine keeps a label well below the longest string that Graphviz reads.
const maxDotLine = 200

func dotLabel(lines ...string) string {
	for i, text := range lines {
		if len(text) > maxDotLine {
			lines[i] = strings.ToValidUTF8(text[:maxDotLine], "") + "..."
		}
	}
	return `label="` + dotText.Replace(strings.Join(lines, "\n")) + `"`
}

func dotName[A Payload](n *Node[A]) string { return fmt.Sprintf("g%d_n%d", n.In.ID, n.ID) }

func (d *dot[A]) graph(g *Graph[A], indent string) {
	fmt.Fprintf(&d.Buffer, "%s%s;\n", indent, dotLabel(g.String()))
	for _, n := range g.List() {
		lines := []string{n.String(), Kinds[n.Action.Plain().Kind].Word}
		if l := n.Action.Plain().Launch; l != nil {
			lines[1] = effect.Kernel(l.Kernel.Name).String()
		}
		if p, ok := n.Action.Plain().Params.(cu.ConditionalNode); ok {
			lines[1] = fmt.Sprintf("%s %v", conditionalWords[p.Type], n.Action.Plain().Condition)
		}
		if d.verbose {
			lines = append(lines, n.Action.Plain().details()...)
		}
		fmt.Fprintf(&d.Buffer, "%s%s [%s];\n", indent, dotName(n), dotLabel(lines...))
		for i, inner := range n.inner() {
			name := dotName(n)
			if inner.IsBody {
				name += fmt.Sprint("_", i)
			}
			fmt.Fprintf(&d.Buffer, "%ssubgraph cluster_%s {\n", indent, name)
			d.graph(inner, indent+"\t")
			fmt.Fprintf(&d.Buffer, "%s}\n", indent)
		}
	}
	for _, n := range g.List() {
		for _, dep := range n.Deps {
			fmt.Fprintf(&d.Buffer, "%s%s -> %s;\n", indent, dotName(dep), dotName(n))
		}
		for i, inner := range n.inner() {
			for _, root := range inner.List() {
				if len(root.Deps) == 0 {
					fmt.Fprintf(&d.Buffer, "%s%s -> %s [style=dashed%s];\n", indent, dotName(n), dotName(root), n.Action.Plain().dotCase(i))
				}
			}
		}
	}
}

var conditionalWords = [...]string{cu.ConditionalIf: "if", cu.ConditionalWhile: "while", cu.ConditionalSwitch: "switch on"}

// dotCase returns the label of the edges into a body, which says when that runs.
func (a *Action) dotCase(body int) string {
	switch p, ok := a.Params.(cu.ConditionalNode); {
	case !ok:
		return ""
	case p.Type == cu.ConditionalSwitch:
		return ", " + dotLabel(fmt.Sprint(body))
	default:
		return ", " + dotLabel([...]string{"not 0", "0"}[body])
	}
}

// maxDotOps is how many operations of a batch are shown.
const maxDotOps = 16

func (a *Action) details() (lines []string) {
	switch p := a.Params.(type) {
	case cu.KernelNode:
		lines = []string{fmt.Sprintf("grid %v, block %v, %d shared bytes", p.Config.Grid, p.Config.Block, p.Config.SharedBytes)}
		for _, attr := range a.Attrs {
			lines = append(lines, fmt.Sprintf("%v = %v", attr.LaunchAttrID(), attr))
		}
	case cu.CopyNode:
		lines = []string{p.Size.String(), fmt.Sprint("from ", p.Src), fmt.Sprint("to ", p.Dst)}
	case cu.FillNode:
		lines = []string{fmt.Sprintf("%s of %d of %v", effect.Count(p.Height, "row"), p.Width, p.Value), fmt.Sprint("at ", p.Dst)}
	case cu.WaitNode:
		lines = []string{fmt.Sprint(p.Event)}
	case cu.RecordNode:
		lines = []string{fmt.Sprint(p.Event)}
	case cu.AllocNode:
		lines = []string{fmt.Sprintf("%s at %v", effect.Count(p.Bytes, "byte"), p.Ptr)}
	case cu.ConditionalNode:
		if config := a.Condition.Config; config.Reset {
			lines = []string{fmt.Sprint("default ", config.Default)}
		}
	case cu.FreeNode:
		lines = []string{p.Ptr.String()}
	case cu.MemOpsNode:
		for _, op := range p.Ops[:min(len(p.Ops), maxDotOps)] {
			lines = append(lines, op.String())
		}
		if more := len(p.Ops) - maxDotOps; more > 0 {
			lines = append(lines, fmt.Sprintf("and %d more", more))
		}
	}
	return lines
}
