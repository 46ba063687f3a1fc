package topology

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
)

// keys is what a GraphML file has declared, as far as a format asks for it.
type keys struct {
	format         GraphMLFormat
	weights, names keySet
	fallback       *float64 // the default weight
	declared       []string // the names of the first keys, for errors
}

func newKeys(f GraphMLFormat) keys {
	return keys{
		format:  f,
		weights: keySet{name: cmp.Or(f.Weight, "weight"), ids: map[string]bool{}, own: map[string]bool{}},
		names:   keySet{name: f.Name, ids: map[string]bool{}, own: map[string]bool{}},
	}
}

// A keySet is the keys that hold one attribute of edges, or one of nodes. There may
// be several: NetworkX declares one for each type of value.
type keySet struct {
	name string
	ids  map[string]bool // by id: the key holds the attribute
	own  map[string]bool // by id: the key was declared for this kind of element
}

// declare notes a key. Cytoscape declares keys for nodes and uses them on edges,
// so one for another kind of element counts too. But a writer may give one id to a
// key of each kind, and then the element's own kind decides.
func (s *keySet) declare(id string, holds, own bool) {
	if own || !s.own[id] {
		s.ids[id], s.own[id] = holds, own
	}
}

// has reports whether a key holds the attribute. One that was never declared goes
// by its id.
func (s *keySet) has(id string) bool {
	holds, declared := s.ids[id]
	return holds || !declared && id != "" && strings.EqualFold(id, s.name)
}

func (g *graphML) key(e xml.StartElement) error {
	k, id, domain := &g.keys, attr(e, "id"), cmp.Or(attr(e, "for"), "all")
	name := cmp.Or(attr(e, "attr.name"), id)
	if len(k.declared) < 100 && !slices.Contains(k.declared, name) {
		k.declared = append(k.declared, name)
	}
	isWeight := name == k.format.Weight
	if k.format.Weight == "" {
		isWeight = weightTitle.MatchString(title(name))
	}
	forEdges := domain == "edge" || domain == "all"
	k.weights.declare(id, isWeight, domain == "edge" || isWeight && forEdges)
	isName := name != "" && name == k.format.Name
	k.names.declare(id, isName, domain == "node")
	if isWeight && g.edges > 0 || isName && len(g.names) > 0 {
		return fmt.Errorf("the key %s must come before the nodes and edges that use it", excerpt(name))
	}
	if !isWeight || !forEdges {
		return g.xml.skip()
	}
	k.weights.name = name
	return g.xml.children(e, func(e xml.StartElement) error {
		if e.Name.Local != "default" {
			return g.other(e)
		}
		return g.weight(&k.fallback)
	})
}

// weight reads an element's text into *w, unless it is empty or NaN, which is how
// pandas and NetworkX write a missing value.
func (g *graphML) weight(w **float64) error {
	text, err := g.xml.text()
	if err != nil || text == "" || strings.EqualFold(text, "nan") {
		return err
	}
	value, err := parseWeight(text)
	if err == nil && *w != nil && **w != value {
		err = fmt.Errorf("two weights, %v and %v", **w, value)
	}
	if err != nil {
		return fmt.Errorf("%w. To take the weights from another key, use GraphMLFormat", err)
	}
	*w = &value
	return nil
}

// A label is a node's value for the key of names.
type label struct {
	text string
	line int
}

func (g *graphML) label(node int) error {
	line := g.xml.line
	text, err := g.xml.text()
	if err != nil || text == "" {
		return err
	}
	g.labels = append(g.labels, make([]label, len(g.names)-len(g.labels))...)
	if old := g.labels[node].text; old != "" && old != text {
		return fmt.Errorf("two names, %s and %s", excerpt(old), excerpt(text))
	}
	g.labels[node] = label{text, line}
	return nil
}

// applyKeys checks that the format's keys were of use, and gives the nodes their
// names. Until now they went by the ids that edges know them by.
func (g *graphML) applyKeys() error {
	unused := func(element, key string) error {
		return fmt.Errorf("no %s has a value for the key %s; the file's keys are: %s", element, excerpt(key), cmp.Or(excerpts(g.keys.declared), "none"))
	}
	switch f := g.keys.format; {
	case f.Weight != "" && g.weightName == "" && g.edges > 0:
		return unused("edge", f.Weight)
	case f.Name != "" && g.labels == nil:
		return unused("node", f.Name)
	}
	for node, l := range g.labels {
		if l.text != "" {
			delete(g.index, g.names[node])
		}
	}
	for node, l := range g.labels {
		if l.text == "" {
			continue
		}
		if _, taken := g.index[l.text]; taken {
			g.xml.line = l.line
			return fmt.Errorf("a second node has the name %s; choose a key whose values differ, or go by the ids", excerpt(l.text))
		}
		g.names[node], g.index[l.text] = l.text, int32(node)
	}
	return nil
}
