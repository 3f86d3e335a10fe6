package cublas

import "github.com/cutwin/cutwin/internal/linalg"

var routines = map[string]func(*call) linalg.Routine{
	"axpy": func(c *call) linalg.Routine {
		return linalg.Axpy{N: c.int("n"), Alpha: c.scalar("alpha", c.typ), X: c.level1("x"), Y: c.vector("y")}
	},
	"scal":       func(c *call) linalg.Routine { return c.scal(c.typ) },
	"scalByReal": func(c *call) linalg.Routine { return c.scal(c.typ.Real()) },
	"copy": func(c *call) linalg.Routine {
		return linalg.Copy{N: c.int("n"), X: c.vector("x"), Y: c.vector("y")}
	},
	"swap": func(c *call) linalg.Routine {
		return linalg.Copy{N: c.int("n"), X: c.vector("x"), Y: c.vector("y"), Swap: true}
	},
	"rot":       func(c *call) linalg.Routine { return c.rot(c.typ) },
	"rotByReal": func(c *call) linalg.Routine { return c.rot(c.typ.Real()) },
	"dot":       func(c *call) linalg.Routine { return c.dot(false) },
	"dotc":      func(c *call) linalg.Routine { return c.dot(true) },
	"nrm2":      func(c *call) linalg.Routine { return c.reduce(linalg.Nrm2, c.typ.Real()) },
	"asum":      func(c *call) linalg.Routine { return c.reduce(linalg.Asum, c.typ.Real()) },
	"amax":      func(c *call) linalg.Routine { return c.reduce(linalg.Amax, c.index()) },
	"amin":      func(c *call) linalg.Routine { return c.reduce(linalg.Amin, c.index()) },

	"gemv": func(c *call) linalg.Routine {
		return linalg.Gemv{
			Op: c.op("opA"), M: c.int("m"), N: c.int("n"), Batch: c.batch(), Alpha: c.scalar("alpha", c.typ), Beta: c.scalar("beta", c.typ),
			A: c.matrix("A"), X: c.vector("x"), Y: c.vector("y"),
		}
	},
	"ger":  func(c *call) linalg.Routine { return c.ger(false) },
	"gerc": func(c *call) linalg.Routine { return c.ger(true) },
	"trsv": func(c *call) linalg.Routine { return linalg.Trsv{N: c.int("n"), A: c.triangular(), X: c.vector("x")} },

	"gemm": func(c *call) linalg.Routine {
		t := c.computeType()
		return linalg.Gemm{
			OpA: c.op("opA"), OpB: c.op("opB"), M: c.int("m"), N: c.int("n"), K: c.int("k"), Batch: c.batch(),
			Alpha: c.scalar("alpha", t), Beta: c.scalar("beta", t), A: c.matrix("A"), B: c.matrix("B"), C: c.matrix("C"),
		}
	},
	"trsm": func(c *call) linalg.Routine {
		return linalg.Trsm{
			Side: linalg.Side(c.word("side")), M: c.int("m"), N: c.int("n"), Batch: c.batch(), Alpha: c.scalar("alpha", c.typ),
			A: c.triangular(), B: c.matrix("B"),
		}
	},
	"symm": func(c *call) linalg.Routine {
		return linalg.Symm{
			Side: linalg.Side(c.word("side")), Fill: linalg.Fill(c.word("fill")), M: c.int("m"), N: c.int("n"),
			Alpha: c.scalar("alpha", c.typ), Beta: c.scalar("beta", c.typ), A: c.matrix("A"), B: c.matrix("B"), C: c.matrix("C"),
		}
	},
	"syrk": func(c *call) linalg.Routine {
		return linalg.Syrk{
			Fill: linalg.Fill(c.word("fill")), Op: c.op("opA"), N: c.int("n"), K: c.int("k"),
			Alpha: c.scalar("alpha", c.typ), Beta: c.scalar("beta", c.typ), A: c.matrix("A"), C: c.matrix("C"),
		}
	},
	"geam": func(c *call) linalg.Routine {
		return linalg.Geam{
			OpA: c.op("opA"), OpB: c.op("opB"), M: c.int("m"), N: c.int("n"),
			Alpha: c.scalar("alpha", c.typ), Beta: c.scalar("beta", c.typ), A: c.matrix("A"), B: c.matrix("B"), C: c.matrix("C"),
		}
	},
}

// level1 is vector for one whose type settles the type of execution, which the call may name too.
func (c *call) level1(name string) linalg.Vector {
	v := c.vector(name)
	if t := linalg.Type(c.word("execution")); c.has("execution") && t.Real() != v.Type.Working().Real() {
		c.refuse(unsupported("vectors of %v are worked on in %v, not in %v", v.Type, v.Type.Working(), t))
	}
	return v
}

func (c *call) scal(alpha linalg.Type) linalg.Scal {
	return linalg.Scal{N: c.int("n"), Alpha: c.scalar("alpha", alpha), X: c.level1("x")}
}

func (c *call) rot(sine linalg.Type) linalg.Rot {
	return linalg.Rot{N: c.int("n"), X: c.vector("x"), Y: c.vector("y"), C: c.scalar("c", c.typ.Real()), S: c.scalar("s", sine)}
}

func (c *call) dot(conjugate bool) linalg.Dot {
	return linalg.Dot{N: c.int("n"), X: c.level1("x"), Y: c.vector("y"), Conjugate: conjugate, Result: c.result(c.typ)}
}

func (c *call) reduce(kind linalg.Reduction, result linalg.Type) linalg.Reduce {
	return linalg.Reduce{Kind: kind, N: c.int("n"), X: c.level1("x"), Result: c.result(result)}
}

func (c *call) index() linalg.Type {
	if c.wide {
		return linalg.Int64
	}
	return linalg.Int32
}

func (c *call) ger(conjugate bool) linalg.Ger {
	return linalg.Ger{
		M: c.int("m"), N: c.int("n"), Alpha: c.scalar("alpha", c.typ), X: c.vector("x"), Y: c.vector("y"), A: c.matrix("A"), Conjugate: conjugate,
	}
}

// computeType returns the type of a product's scalars. The algorithm and the faster compute types only allow less accuracy.
func (c *call) computeType() linalg.Type {
	if !c.has("compute") {
		return c.typ
	}
	if a := c.int("algorithm"); (a < -1 || a > 23) && (a < 99 || a > 115) && a != 999 {
		c.refuse(invalid("there is no algorithm %d", a))
	}
	t, err := linalg.Compute(c.word("compute")).Scalars(c.array("C").Type)
	c.refuse(err)
	return t
}
