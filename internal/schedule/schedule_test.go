package schedule_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parley/parley/internal/schedule"
)

const everything = "v1:00ab12:s7,l,d2.5,c1.0:m0-1,m0-1.2,g1,t3.1,x2,r0"

const (
	everythingNew = "v2:00ab12:s7,l,u,r,e2.5,b1.1,p1.1=2,n0.3=7:x1,b1"
	everyDraw     = "v3:00ab12:s7,o3,w9,a1.2:x1"
	withCycle     = "v3:00ab12:u,e0.1,k0.1=3:m0-1,*,t0,m0-1"
	withCourse    = "v3:00ab12:s7,v,h120=0000ff:R0@1s-1.5s"
	everyFault    = "v2:00ab12:s7,v:R0+2@1s-1.5s,P0@0s-1ns,I1@1.5us-1m0s,C0/1+2@1s-2s,S0+1/2@1s-2s~20ms,M0@1s-2s~1ms"
)

func TestSchedulesAreWrittenAsRead(t *testing.T) {
	for _, text := range []string{everything, everythingNew, everyFault, everyDraw, withCycle, withCourse} {
		if s, err := schedule.Parse(text); err != nil || s.String() != text {
			t.Errorf("%q became %q, %v", text, s, err)
		}
	}
}

func ExampleParse() {
	fmt.Println(schedule.Parse(everything))
	_, err := schedule.Parse("v1:00ab12::m0-1,q3")
	fmt.Println(err)
	// Output:
	// v1:00ab12:s7,l,d2.5,c1.0:m0-1,m0-1.2,g1,t3.1,x2,r0 <nil>
	// malformed schedule "v1:00ab12::m0-1,q3": step 2, "q3", is not understood
}

var malformed = map[string]string{
	"":                         "four fields",
	"v1":                       "four fields",
	"v1:000000:::":             "four fields",
	"v01:000000::":             "four fields",
	"v7:anything":              "version 7",
	"v1:12345::":               "hexadecimal",
	"v1:12345g::":              "hexadecimal",
	"v1:000000:s:":             "setting 1",
	"v1:000000:l,d1:":          "setting 2",
	"v1:000000:d1.1:":          `lacks the setting "l"`,
	"v1:000000::g1,,g1":        "step 2",
	"v1:000000::m1":            "step 1",
	"v1:000000::g-1":           "step 1",
	"v1:000000::g1.":           "step 1",
	"v1:000000::g1, 1":         "step 2",
	"v1:000000::g999999999999": "step 1",
	"v1:000000:r:":             "setting 1",
	"v1:000000:n0.1=1:":        "setting 1",
	"v1:000000::b0":            "step 1",
	"v2:000000:a0.1:":          "setting 1",
	"v2:000000:u,k0.1=1:":      "setting 2",
	"v3:000000:k0.1=1:":        `lacks "u"`,
	"v2:000000::*,t0":          "step 1",
	"v3:000000::*,t0,*,t0":     "step 3",
	"v3:000000::t0,*":          "no step follows",
	"v3:000000:v:*":            "step 1",
	"v2:000000:w1:":            "setting 1",
	"v2:000000:v,h1=000000:":   "setting 2",
	"v3:000000:v,h0=000000:":   "setting 2",
	"v3:000000:v,h1=00:":       "setting 2",
	"v3:000000:h1=000000:":     `lacks "v"`,
	"v3:000000:v,o1:":          "no other but a seed",
	"v2:000000:lu:":            "setting 1",
	"v2:000000:n0.1:":          "setting 1",
	"v2:000000:c0.1=1:":        "setting 1",
	"v2:000000:e0.1:":          `lacks the setting "u"`,
	"v2:000000:b0.1:":          `lacks the setting "r"`,
	"v2:000000:v,l:":           "no other but a seed",
	"v2:000000::R0@1s-2s":      "step 1",
	"v2:000000:v:g0":           "step 1",
	"v2:000000:v:R@1s-2s":      "step 1",
	"v2:000000:v:R0+0@1s-2s":   "step 1",
	"v2:000000:v:R0@2s-1s":     "step 1",
	"v2:000000:v:C0@1s-2s":     "step 1",
	"v2:000000:v:M0@1s-2s~-1s": "step 1",
}

func TestMalformed(t *testing.T) {
	for text, want := range malformed {
		if _, err := schedule.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): got %v, want %q in it", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everything)
	f.Add(everythingNew)
	f.Add(everyFault)
	f.Add(everyDraw)
	f.Add(withCycle)
	f.Add(withCourse)
	for text := range malformed {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := schedule.Parse(text)
		if err != nil {
			if len(err.Error()) > 1000 || strings.Contains(err.Error(), "\n") {
				t.Errorf("the error is not one short line: %q", err)
			}
			return
		}
		s.Engine()
		if again, err := schedule.Parse(s.String()); err != nil || again.String() != s.String() {
			t.Errorf("%q is written as %q, which reads as %q, %v", text, s, again, err)
		}
	})
}
