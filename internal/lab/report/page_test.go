package report

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

// Git for Windows checks the embedded files out with CRLF. The parser here treats line
// ends as a browser does, before that hashes the style sheet.
func TestThePolicyAllowsTheStyleSheetWithAnyLineEnds(t *testing.T) {
	defer func(html, css string) { pageHTML, pageCSS = html, css }(pageHTML, pageCSS)
	var pages []string
	for _, end := range []string{"\n", "\r\n"} {
		ends := strings.NewReplacer("\r\n", end, "\n", end)
		pageHTML, pageCSS = ends.Replace(pageHTML), ends.Replace(pageCSS)
		var page strings.Builder
		if err := (&Page{Title: "A title"}).Write(&page); err != nil {
			t.Fatal(err)
		}
		root, err := html.Parse(strings.NewReader(page.String()))
		if err != nil {
			t.Fatal(err)
		}
		var sheet, policy string
		for n := range root.Descendants() {
			if n.Data == "style" {
				sheet = n.FirstChild.Data
			} else if n.Data == "meta" && n.Attr[0].Val == "Content-Security-Policy" {
				policy = n.Attr[1].Val
			}
		}
		sum := sha256.Sum256([]byte(sheet))
		if !strings.Contains(policy, "'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'") || policy != Policy() {
			t.Errorf("with %q, the policy %q does not allow the style sheet", end, policy)
		}
		pages = append(pages, page.String())
	}
	if pages[0] != pages[1] {
		t.Error("the two pages differ")
	}
}
