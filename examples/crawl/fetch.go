package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
)

const (
	fetchTimeout = 30 * time.Second
	maxRedirects = 10
	maxPageBytes = 16 << 20
)

// A site is one host and port. No request goes anywhere else.
type site struct {
	start  *url.URL
	client *http.Client
}

func newSite(start *url.URL) *site {
	s := &site{start: start}
	s.client = &http.Client{Timeout: fetchTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if !s.has(next.URL) {
			return http.ErrUseLastResponse
		} else if len(via) > maxRedirects {
			return errors.New("too many redirects")
		}
		return nil
	}}
	return s
}

func (s *site) has(u *url.URL) bool { return isWeb(u) && canonical(u).Host == s.start.Host }

func isWeb(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" }

// canonical gives the spellings of one address a single form.
func canonical(u *url.URL) *url.URL {
	c := u.ResolveReference(u) // a copy, without dots in its path
	c.Fragment, c.RawQuery = "", strings.ReplaceAll(c.RawQuery, " ", "%20")
	c.Host = strings.TrimSuffix(strings.ToLower(c.Host), map[string]string{"http": ":80", "https": ":443"}[c.Scheme])
	if c.Path == "" {
		c.Path = "/"
	}
	return c
}

// agentOf names a replica in the site's log.
func agentOf(replica int) string { return fmt.Sprintf("crawl (replica %d)", replica) }

// visit is fetch as termination.Walk calls it.
func (s *site) visit(ctx context.Context, n *netsim.Node, address string) (page, []string, error) {
	links, err := s.fetch(ctx, address, agentOf(job.Member(n, n.Index())))
	if err != nil {
		return page{Broken: err.Error()}, nil, nil
	}
	return page{Links: links}, links, nil
}

// fetch returns the addresses on the site that a page links to, each once.
func (s *site) fetch(ctx context.Context, address, agent string) ([]string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.Unwrap(err) // without the address, which the report has
	}
	req.Header.Set("User-Agent", agent)
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusBadRequest {
		return nil, fmt.Errorf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	if away, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 && address == s.start.String() {
		return nil, fmt.Errorf("it redirects to another site: start at %q", away)
	}
	contentType := resp.Header.Get("Content-Type")
	if kind, _, _ := mime.ParseMediaType(contentType); kind != "text/html" && kind != "application/xhtml+xml" {
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxPageBytes+1))
	if err != nil || len(body) == 0 {
		return nil, err
	} else if len(body) > maxPageBytes {
		return nil, fmt.Errorf("not read: it is larger than %d MiB", maxPageBytes>>20)
	}
	text, err := charset.NewReader(bytes.NewReader(body), contentType)
	if err != nil {
		return nil, err
	}
	doc, err := html.Parse(text)
	if err != nil {
		return nil, err
	}
	return s.links(doc, resp.Request.URL), nil
}
