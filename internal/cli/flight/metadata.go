package flight

import "strconv"

// typeID names a type within one chunk.
type typeID int

// classInfo describes a type. One with no fields is a number, a boolean or a string.
type classInfo struct {
	ID     typeID
	Name   string
	Fields []fieldInfo
}

type fieldInfo struct {
	Name string
	Type typeID
	// ConstantPool says that the field holds the ID of a constant, in place of the value.
	ConstantPool bool
	Array        bool
}

// maxMetadataBytes is far above the 100 kB or so that a JDK's own types take.
const maxMetadataBytes = 8 << 20

// metadata reads the event that describes a chunk's types. It holds a table of strings, and then a tree of elements, as in XML,
// whose names and attributes are indexes into that table.
type metadata struct {
	data    []byte
	at      int
	strings []string
	types   map[typeID]*classInfo
}

func (c *chunk) readTypes() map[typeID]*classInfo {
	e := c.eventAt(int(c.header.MetadataOffset))
	if e.kind != metadataType || len(e.raw) > maxMetadataBytes {
		panic("a chunk's metadata is missing, or too large")
	}
	m := metadata{data: c.data[:int(c.header.MetadataOffset)+len(e.raw)], at: e.at, types: map[typeID]*classInfo{}}
	// Its time, its duration and its ID come first.
	for range 3 {
		m.number()
	}
	stringType := &classInfo{Name: "java.lang.String"}
	onlyMetadata := &chunk{data: m.data}
	for range m.number() {
		s := value{onlyMetadata, stringType, m.at}
		m.strings = append(m.strings, s.text())
		m.at = s.end(nil)
	}
	m.readElement(nil, 0)
	return m.types
}

// readElement reads an element and its children. class is the one that it lies in, or nil.
func (m *metadata) readElement(class *classInfo, depth int) {
	if depth == maxNesting {
		panic("a chunk's metadata is nested too deeply")
	}
	name := m.text()
	attributes := map[string]string{}
	for range m.number() {
		key := m.text()
		attributes[key] = m.text()
	}
	switch name {
	case "class":
		class = &classInfo{ID: parseTypeID(attributes["id"]), Name: attributes["name"]}
		m.types[class.ID] = class
	case "field":
		class.Fields = append(class.Fields, fieldInfo{
			Name:         attributes["name"],
			Type:         parseTypeID(attributes["class"]),
			ConstantPool: attributes["constantPool"] == "true",
			Array:        attributes["dimension"] == "1",
		})
	}
	for range m.number() {
		m.readElement(class, depth+1)
	}
}

func (m *metadata) number() (n int) {
	n, m.at = varint(m.data, m.at)
	return n
}

func (m *metadata) text() string { return m.strings[m.number()] }

func parseTypeID(text string) typeID {
	id, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return typeID(id)
}
