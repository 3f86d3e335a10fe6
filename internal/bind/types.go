package bind

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxDepth bounds how deeply types may nest.
const maxDepth = 200

// goType has the size of the C type that it stands for.
type goType struct {
	name        string
	size, align int64
}

func rawBytes(n int64) goType { return goType{fmt.Sprintf("[%d]byte", n), n, 1} }

func arrayOf(n int64, element goType) goType {
	return goType{fmt.Sprintf("[%d]%s", n, element.name), n * element.size, element.align}
}

var devicePtr = goType{"cu.DevicePtr", 8, 8}

// builtins are the types of C and of the toolkit that Go or cutwin has too.
var builtins = map[string]goType{
	"bool": {"bool", 1, 1}, "char": {"byte", 1, 1}, "signed char": {"int8", 1, 1}, "unsigned char": {"byte", 1, 1},
	"short": {"int16", 2, 2}, "unsigned short": {"uint16", 2, 2}, "int": {"int32", 4, 4}, "unsigned int": {"uint32", 4, 4},
	"long": {"int64", 8, 8}, "unsigned long": {"uint64", 8, 8}, "long long": {"int64", 8, 8}, "unsigned long long": {"uint64", 8, 8},
	"float": {"float32", 4, 4}, "double": {"float64", 8, 8},
	"__half": {"half.Float16", 2, 2}, "__half2": {"[2]half.Float16", 4, 2},
	"__nv_bfloat16": {"half.BFloat16", 2, 2}, "__nv_bfloat162": {"[2]half.BFloat16", 4, 2},
	"__nv_fp8_e4m3": {"byte", 1, 1}, "__nv_fp8_e5m2": {"byte", 1, 1}, "dim3": {"[3]uint32", 12, 4},
	"CUtensorMap_st": {"cu.TensorMap", 128, 1},
	"cuFloatComplex": {"complex64", 8, 4}, "cuDoubleComplex": {"complex128", 16, 8},
	"complex<float>": {"complex64", 8, 4}, "complex<double>": {"complex128", 16, 8},
}

var vectorName = regexp.MustCompile(`^(u?)(char|short|int|long|longlong|float|double)([1-4])(_16a|_32a)?$`)

// builtin also knows the vector types, such as float4, which become arrays.
func builtin(name string) (goType, bool) {
	m := vectorName.FindStringSubmatch(name)
	if m == nil {
		typ, ok := builtins[name]
		return typ, ok
	}
	scalar := strings.Replace(m[2], "longlong", "long", 1)
	if m[1] != "" {
		scalar = "unsigned " + scalar
	} else if scalar == "char" {
		scalar = "signed char"
	}
	element, ok := builtins[scalar]
	return arrayOf(int64(m[3][0]-'0'), element), ok
}

// handles are the parameters that take a handle of package cu.
var handles = map[string]string{
	"cudaTextureObject_t": "cu.Texture", "CUtexObject": "cu.Texture", "cudaSurfaceObject_t": "cu.Surface", "CUsurfObject": "cu.Surface",
	"cudaGraphConditionalHandle": "cu.Condition", "CUgraphConditionalHandle": "cu.Condition",
	"CUdeviceptr": "cu.DevicePtr",
}

// types declares the Go types of a file, each once however many sources have it.
type types struct {
	names scope
	// Declarations are Go source, and written finds one's type by its C name and body.
	Declarations []string
	written      map[[2]string]goType
	known        map[dwarf.Type]goType
	depth        int
	err          error
}

// peel takes off one qualifier or typedef, and returns the typedef's name.
func peel(typ dwarf.Type) (inner dwarf.Type, name string) {
	switch typ := typ.(type) {
	case *dwarf.QualType:
		return typ.Type, ""
	case *dwarf.TypedefType:
		return typ.Type, typ.Name
	}
	return nil, ""
}

// aliases returns typ with no qualifier or typedef, and the names of those from the outside in.
func aliases(typ dwarf.Type) (plain dwarf.Type, names []string) {
	for range maxDepth {
		inner, name := peel(typ)
		if inner == nil {
			break
		}
		if typ = inner; name != "" {
			names = append(names, name)
		}
	}
	return typ, names
}

func bare(typ dwarf.Type) dwarf.Type {
	plain, _ := aliases(typ)
	return plain
}

// argument returns the type of a launch function's parameter.
func (t *types) argument(typ dwarf.Type, hint string) string {
	plain, names := aliases(typ)
	for _, name := range names {
		if handle, ok := handles[name]; ok {
			return handle
		}
	}
	pointer, ok := plain.(*dwarf.PtrType)
	if !ok {
		return t.value(typ, hint).name
	}
	// Void, a function, and a struct that the device never looks into have no size.
	if pointer.Type.Size() <= 0 {
		return devicePtr.name
	}
	return "cu.Span[" + t.value(pointer.Type, hint).name + "]"
}

// value returns the type that has typ's bytes. A type with no name is named for hint.
func (t *types) value(typ dwarf.Type, hint string) goType {
	plain, names := aliases(typ)
	for _, name := range names {
		if known, ok := builtins[name]; ok && known.size == plain.Size() {
			return known
		}
	}
	if known, ok := t.known[plain]; ok {
		return known
	}
	if t.depth++; t.depth > maxDepth {
		t.err = fmt.Errorf("its types nest more than %d deep", maxDepth)
		return rawBytes(1)
	}
	if len(names) > 0 {
		hint = names[len(names)-1]
	}
	t.known[plain] = t.convert(plain, hint)
	t.depth--
	return t.known[plain]
}

func (t *types) convert(typ dwarf.Type, hint string) goType {
	size, name := typ.Size(), typ.Common().Name
	if s, ok := typ.(*dwarf.StructType); ok {
		name = s.StructName
	}
	if known, ok := builtin(name); ok && known.size == size {
		return known
	}
	switch typ := typ.(type) {
	case *dwarf.PtrType:
		return devicePtr
	case *dwarf.ArrayType:
		return arrayOf(max(typ.Count, 0), t.value(typ.Type, hint))
	case *dwarf.EnumType:
		return t.enum(typ, cmp.Or(named(typ.EnumName), hint))
	case *dwarf.StructType:
		return t.record(typ, cmp.Or(named(name), hint))
	case *dwarf.IntType, *dwarf.CharType:
		return integer("int", size)
	case *dwarf.UintType, *dwarf.UcharType:
		return integer("uint", size)
	}
	return rawBytes(max(size, 0))
}

// named drops the names that the compiler gives to types that have none.
func named(name string) string {
	if strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "__C") || strings.HasPrefix(name, "<") {
		return ""
	}
	return name
}

func integer(kind string, size int64) goType {
	if !slices.Contains([]int64{1, 2, 4, 8}, size) {
		return rawBytes(max(size, 0))
	}
	return goType{fmt.Sprint(kind, 8*size), size, size}
}

// declare writes a named type, unless another source had the same.
func (t *types) declare(kind, name, body string, typ goType, more func(goName string) string) goType {
	key := [2]string{name, body + more("")}
	if before, ok := t.written[key]; ok {
		return before
	}
	typ.name = t.names.take(exported(brief(name)))
	t.written[key] = typ
	t.Declarations = append(t.Declarations, fmt.Sprintf("// %s is %s %s.\ntype %[1]s %[4]s\n%s", typ.name, kind, comment(name), body, more(typ.name)))
	return typ
}

func (t *types) enum(typ *dwarf.EnumType, name string) goType {
	// DWARF 2 does not say whether it has a sign.
	kind := "int"
	if bits := 8 * typ.Size(); bits < 64 && slices.ContainsFunc(typ.Val, func(v *dwarf.EnumValue) bool { return v.Val >= 1<<(bits-1) }) {
		kind = "uint"
	}
	whole := integer(kind, typ.Size())
	return t.declare("enum", name, whole.name, whole, func(goName string) string {
		if len(typ.Val) == 0 || whole.align != whole.size {
			return ""
		}
		text := "\n// The values of " + goName + ".\nconst (\n"
		for _, v := range typ.Val {
			constant := goName + strings.TrimPrefix(exported(parseSymbol(v.Name).base), goName)
			if goName != "" {
				constant = t.names.take(constant)
			}
			text += fmt.Sprintf("%s %s = %d\n", constant, goName, v.Val)
		}
		return text + ")\n"
	})
}

// members returns the fields of a struct, with those of its bases and its anonymous structs in their places.
func members(typ *dwarf.StructType, offset int64, depth int) (all []dwarf.StructField) {
	for _, f := range typ.Field {
		inner, ok := bare(f.Type).(*dwarf.StructType)
		anonymous := ok && f.Name == ""
		if ok && inner.Kind != "union" && (anonymous || strings.HasPrefix(f.Name, "__b_")) && depth < maxDepth {
			all = append(all, members(inner, offset+f.ByteOffset, depth+1)...)
			continue
		}
		member := *f
		if member.ByteOffset += offset; anonymous {
			member.Name = inner.Kind
		}
		all = append(all, member)
	}
	slices.SortStableFunc(all, func(a, b dwarf.StructField) int { return cmp.Compare(a.ByteOffset, b.ByteOffset) })
	return all
}

// record lays a struct out with explicit padding. What Go cannot place becomes bytes.
func (t *types) record(typ *dwarf.StructType, name string) goType {
	whole, none := goType{size: typ.Size(), align: 1}, func(string) string { return "" }
	if typ.Kind == "union" {
		return t.declare("union", name, rawBytes(whole.size).name, whole, none)
	}
	var body strings.Builder
	var end int64
	names, fields := scope{}, members(typ, 0, 0)
	pad := func(to int64) {
		if to > end {
			fmt.Fprintf(&body, "_ [%d]byte\n", to-end)
		}
	}
	for i := 0; i < len(fields); i++ {
		f := fields[i]
		field, label, note, at := t.value(f.Type, name+" "+f.Name), f.Name, "", f.ByteOffset
		switch {
		case f.BitSize > 0:
			// A run of bit-fields takes all the bytes up to the next member.
			label, at, note = "bits", max(at, end), " // the bit-fields"
			for ; i < len(fields) && fields[i].BitSize > 0; i++ {
				note += fmt.Sprintf(" %s:%d", comment(fields[i].Name), fields[i].BitSize)
			}
			if field = rawBytes(whole.size - at); i < len(fields) {
				field = rawBytes(fields[i].ByteOffset - at)
			}
			i--
		case at%field.align != 0 || whole.size%field.align != 0:
			field, note = rawBytes(field.size), " // "+field.name+", packed"
		}
		if field.size == 0 {
			continue
		}
		if field.size < 0 || at < end || at+field.size > whole.size {
			return t.declare("struct", name, rawBytes(whole.size).name, goType{size: whole.size, align: 1}, none)
		}
		pad(at)
		fmt.Fprintf(&body, "%s %s%s\n", names.take(exported(label)), field.name, note)
		end, whole.align = at+field.size, max(whole.align, field.align)
	}
	pad(whole.size)
	return t.declare("struct", name, "struct {\n"+body.String()+"}", whole, none)
}

// goType is all that PTX says of a parameter.
func (s slot) goType() string {
	switch {
	case s.array || s.size > 8:
		return rawBytes(s.size).name
	case s.address && s.size == 8:
		return devicePtr.name
	case s.kind == 'f' && s.size == 2:
		return "half.Float16"
	case s.kind == 'f':
		return fmt.Sprint("float", 8*s.size)
	case s.kind == 's':
		return integer("int", s.size).name
	}
	return integer("uint", s.size).name
}

var qualifiers = strings.NewReplacer(" const", "", " volatile", "", " restrict", "")

// spelled returns the type of a parameter that a mangled name spells out.
func spelled(c string, s slot) string {
	c, pointer := strings.CutSuffix(strings.NewReplacer("&&", "*", "&", "*").Replace(qualifiers.Replace(c)), "*")
	switch known, ok := builtin(c); {
	case pointer && ok:
		return "cu.Span[" + known.name + "]"
	case pointer && strings.HasSuffix(c, "*"):
		return "cu.Span[cu.DevicePtr]"
	case pointer:
		return devicePtr.name
	case ok && known.size == s.size:
		return known.name
	}
	return s.goType()
}
