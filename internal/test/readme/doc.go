// Readme holds the code that the README shows, so that the tests run it.
package main
