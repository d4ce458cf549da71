package flight

import "unicode/utf16"

// value is a number, a string or a struct at an offset of a chunk. The zero value stands for one that is absent: it has no fields,
// its number is 0 and its text is empty.
type value struct {
	chunk *chunk
	class *classInfo
	at    int
}

// The first byte of a string says how it is stored. With any lower one it is null or empty.
const (
	stringConstant = 2 + iota
	stringUTF8
	stringChars
	stringLatin1
)

// maxNesting is far above that of any real type, and stops one that contains itself.
const maxNesting = 16

// end returns the offset after the value. It calls visit, if that is set, with each constant that the value refers to.
func (v value) end(visit func(reference)) int { return v.skip(visit, 0) }

func (v value) skip(visit func(reference), depth int) int {
	switch v.class.Name {
	case "boolean", "byte":
		return v.at + 1
	case "float":
		return v.at + 4
	case "double":
		return v.at + 8
	case "char", "short", "int", "long":
		_, next := varint(v.chunk.data, v.at)
		return next
	case "java.lang.String":
		return v.skipString(visit)
	}
	if depth == maxNesting || len(v.class.Fields) == 0 {
		panic("a type contains itself, or nothing")
	}
	at := v.at
	for _, field := range v.class.Fields {
		at = v.chunk.skipField(field, at, visit, depth+1)
	}
	return at
}

func (v value) skipString(visit func(reference)) int {
	encoding := v.chunk.data[v.at]
	if encoding < stringConstant {
		return v.at + 1
	}
	n, at := varint(v.chunk.data, v.at+1)
	switch encoding {
	case stringConstant:
		if visit != nil {
			visit(reference{v.class.ID, n})
		}
	case stringChars:
		for range n {
			_, at = varint(v.chunk.data, at)
		}
	default:
		at += len(v.chunk.data[at : at+n])
	}
	return at
}

func (c *chunk) skipField(field fieldInfo, at int, visit func(reference), depth int) int {
	count := 1
	if field.Array {
		count, at = varint(c.data, at)
	}
	for range count {
		if at >= len(c.data) {
			panic("a value goes past its chunk")
		}
		if !field.ConstantPool {
			at = value{c, c.types[field.Type], at}.skip(visit, depth)
			continue
		}
		var id int
		id, at = varint(c.data, at)
		if visit != nil {
			visit(reference{field.Type, id})
		}
	}
	return at
}

// find returns the field with that name and its offset, or nil.
func (v value) find(name string) (*fieldInfo, int) {
	if v.class == nil {
		return nil, 0
	}
	at := v.at
	for i, field := range v.class.Fields {
		if field.Name == name {
			return &v.class.Fields[i], at
		}
		at = v.chunk.skipField(field, at, nil, 1)
	}
	return nil, 0
}

// field returns a field's value, or the constant that it refers to.
func (v value) field(name string) value {
	field, at := v.find(name)
	switch {
	case field == nil:
		return value{}
	case field.ConstantPool:
		id, _ := varint(v.chunk.data, at)
		return v.chunk.constant(reference{field.Type, id})
	}
	return value{v.chunk, v.chunk.types[field.Type], at}
}

// items returns the structs of a field that is an array.
func (v value) items(name string) (items []value) {
	field, at := v.find(name)
	if field == nil {
		return nil
	}
	count, at := varint(v.chunk.data, at)
	for range count {
		item := value{v.chunk, v.chunk.types[field.Type], at}
		items = append(items, item)
		at = item.end(nil)
	}
	return items
}

// number also reads a boolean, as 0 or 1.
func (v value) number() int64 {
	if v.class == nil {
		return 0
	}
	n, _ := varint(v.chunk.data, v.at)
	return int64(n)
}

func (v value) text() string {
	if v.class != nil && v.chunk.data[v.at] == stringConstant {
		id, _ := varint(v.chunk.data, v.at+1)
		v = v.chunk.constant(reference{v.class.ID, id})
	}
	if v.class == nil || v.chunk.data[v.at] < stringUTF8 {
		return ""
	}
	data := v.chunk.data
	length, at := varint(data, v.at+1)
	if data[v.at] == stringUTF8 {
		return string(data[at : at+length])
	}
	var chars []uint16
	for range length {
		char, next := int(data[at]), at+1
		if data[v.at] != stringLatin1 {
			char, next = varint(data, at)
		}
		chars = append(chars, uint16(char))
		at = next
	}
	return string(utf16.Decode(chars))
}

// varint reads a number of JFR's, whose ninth byte has eight bits where encoding/binary's has seven.
func varint(data []byte, at int) (number, next int) {
	const longest = 9
	for i := range longest - 1 {
		number |= int(data[at+i]&0x7f) << (7 * i)
		if data[at+i] < 0x80 {
			return number, at + i + 1
		}
	}
	return number | int(data[at+longest-1])<<56, at + longest
}
