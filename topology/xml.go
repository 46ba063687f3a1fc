package topology

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/net/html/charset"
)

// An xmlScanner walks a document one element at a time, within limits, where
// xml.Unmarshal would hold all of it in memory.
type xmlScanner struct {
	decoder *xml.Decoder
	limits  limits
	window  *cappedReader // renewed for each token, which the decoder holds whole
	depth   int
	line    int // where the last token begins, or the last error lies
}

// xmlBuffer is how far the decoder reads ahead of its token.
const xmlBuffer = 4096

func newXMLScanner(text io.Reader, l limits) *xmlScanner {
	window := &cappedReader{r: text, err: fmt.Errorf("a tag or text is longer than the limit of %d bytes", l.token)}
	decoder := xml.NewDecoder(bufio.NewReaderSize(window, xmlBuffer))
	decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return r, nil // its byte-order mark has had it converted already
		}
		return charset.NewReaderLabel(label, r)
	}
	return &xmlScanner{decoder: decoder, limits: l, window: window}
}

func (s *xmlScanner) token() (xml.Token, error) {
	s.line, _ = s.decoder.InputPos()
	s.window.left = int64(s.limits.token) + xmlBuffer
	t, err := s.decoder.Token()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		s.line = syntax.Line
		if syntax.Msg == "invalid UTF-8" {
			return nil, errors.New("this is not UTF-8 text; save the file as UTF-8")
		}
		return nil, fmt.Errorf("malformed XML: %.200s", syntax.Msg)
	}
	if s.window.left < 0 {
		return nil, s.window.err
	}
	switch t.(type) {
	case xml.StartElement:
		s.depth++
		if s.depth > s.limits.depth {
			return nil, fmt.Errorf("elements are nested deeper than the limit of %d", s.limits.depth)
		}
	case xml.EndElement:
		s.depth--
	}
	return t, err
}

// root returns the first element.
func (s *xmlScanner) root() (xml.StartElement, error) {
	for {
		t, err := s.token()
		switch t := t.(type) {
		case xml.StartElement:
			return t, nil
		case xml.CharData:
			if text := trim(string(t)); text != "" {
				err = notXML(text)
			}
		}
		if isEnd(err) {
			return xml.StartElement{}, errors.New("the input has no XML element")
		}
		if err != nil {
			return xml.StartElement{}, err
		}
	}
}

func notXML(start string) error {
	return fmt.Errorf("this is not GraphML, or any XML: it begins with %s; read an edge list with ReadEdgeList, and do not name its file *.graphml", excerpt(start))
}

// end checks that nothing of substance follows the root.
func (s *xmlScanner) end() error {
	for {
		t, err := s.token()
		if isEnd(err) {
			return nil
		} else if err != nil {
			return err
		}
		text, _ := t.(xml.CharData)
		if s.depth > 0 || trim(string(text)) != "" {
			return errors.New("more follows the end of the document")
		}
	}
}

// children calls read for each child of parent, which has just begun. It skips
// children of other namespaces, which are extensions.
func (s *xmlScanner) children(parent xml.StartElement, read func(xml.StartElement) error) error {
	for {
		t, err := s.token()
		switch t := t.(type) {
		case xml.StartElement:
			if t.Name.Space == parent.Name.Space || t.Name.Space == "" || t.Name.Space == graphMLSpace {
				err = read(t)
			} else {
				err = s.skip()
			}
		case xml.EndElement:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

const graphMLSpace = "http://graphml.graphdrawing.org/xmlns"

// skip reads to the end of the element that has just begun.
func (s *xmlScanner) skip() error {
	for depth := s.depth; s.depth >= depth; {
		if _, err := s.token(); err != nil {
			return err
		}
	}
	return nil
}

// text returns the trimmed content of the element that has just begun.
func (s *xmlScanner) text() (string, error) {
	var text []byte
	for {
		t, err := s.token()
		switch t := t.(type) {
		case xml.CharData:
			text = append(text, t...)
			if len(text) > s.limits.token {
				err = s.window.err
			}
		case xml.StartElement:
			err = fmt.Errorf("the element %s stands where a number or a name should", excerpt(t.Name.Local))
		case xml.EndElement:
			return trim(string(text)), nil
		}
		if err != nil {
			return "", err
		}
	}
}

// attr returns the value of an attribute, or "".
func attr(e xml.StartElement, name string) string {
	value, _ := lookUpAttr(e, name)
	return value
}

func lookUpAttr(e xml.StartElement, name string) (value string, ok bool) {
	for _, a := range e.Attr {
		if a.Name.Local == name && a.Name.Space == "" {
			return a.Value, true
		}
	}
	return "", false
}
