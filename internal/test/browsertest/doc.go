// Package browsertest tests the page of netsim/trace in Chromium. It is a module
// of its own, so that Parley's users do not download chromedp.
//
// The script .ci/browser installs the browser if need be, and runs the tests.
// They use the program that PARLEY_BROWSER names, or else Chromium or Chrome from
// PATH, and fail if there is none. To see each page as its test left it:
//
//	go test -artifacts -outputdir DIR
package browsertest
