package browsertest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/taillight/taillight/test/porttest"
)

// Both browsers take WebDriver's commands: WebKitGTK over HTTP, and Firefox in its own framing,
// called Marionette, since Debian has no geckodriver.

func navigation(url string) string { return fmt.Sprintf(`{"url": %q}`, url) }

func execution(expression string) string {
	script, _ := json.Marshal("return " + expression) // a string always has a JSON form
	return fmt.Sprintf(`{"script": %s, "args": []}`, script)
}

// scratch is a TempDir whose removal may fail, since a browser's helper processes may still be writing there.
func scratch(t *testing.T) string {
	dir, err := os.MkdirTemp("", "browser")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// start runs a program, with a home of its own, until the test ends.
func start(t *testing.T, cmd *exec.Cmd, environment ...string) {
	cmd.Env = append(append(os.Environ(), "HOME="+scratch(t)), environment...)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
	})
}

// WebKit opens an address in WebKitGTK, which has Safari's engine.
func WebKit(t *testing.T, url string) Page {
	driver, screen := program(t, "WebKitWebDriver"), exec.Command(program(t, "Xvfb"), "-displayfd", "1", "-screen", "0", "1280x720x24")
	said, err := screen.StdoutPipe()
	must(t, err)
	start(t, screen)
	var display int
	_, err = fmt.Fscan(said, &display)
	must(t, err)

	reserved := porttest.Reserve(t)
	_, port, _ := strings.Cut(reserved, ":")
	start(t, exec.Command(driver, "--port="+port), fmt.Sprint("DISPLAY=:", display))

	address := "http://" + reserved + "/session"
	var session struct{ Value struct{ SessionID string } }
	if !soon(func() bool { err = call(http.MethodPost, address, `{"capabilities": {}}`, &session); return err == nil }) {
		t.Fatal(err)
	}
	address += "/" + session.Value.SessionID
	t.Cleanup(func() { _ = call(http.MethodDelete, address, "", new(struct{})) })
	must(t, call(http.MethodPost, address+"/url", navigation(url), new(struct{})))
	return Page{t, func(expression string) (string, error) {
		var reply struct{ Value string }
		err := call(http.MethodPost, address+"/execute/sync", execution(expression), &reply)
		return reply.Value, err
	}}
}

func call[T any](method, url, body string, reply *T) error {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(err, fmt.Errorf("%s: %s", response.Status, text))
	}
	return json.Unmarshal(text, reply)
}

// firefoxSettings let it choose its port, and keep it off the network.
const firefoxSettings = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
`

// Firefox opens an address in Firefox.
func Firefox(t *testing.T, url string) Page {
	firefox, profile := program(t, "firefox-esr"), scratch(t)
	must(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o600))
	start(t, exec.Command(firefox, "--headless", "--marionette", "--no-remote", "--profile", profile))
	var port []byte
	if !soon(func() bool {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		return len(port) > 0
	}) {
		t.Fatal("Firefox did not start")
	}
	conn, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	must(t, err)
	m := marionette{conn, bufio.NewReader(conn)}
	t.Cleanup(func() {
		_, _ = m.call("Marionette:Quit", "{}")
		_, _ = io.Copy(io.Discard, conn) // it closes the connection as it ends
		conn.Close()
	})
	_, greeting := m.read()
	_, session := m.call("WebDriver:NewSession", "{}")
	_, opening := m.call("WebDriver:Navigate", navigation(url))
	must(t, errors.Join(greeting, session, opening))
	return Page{t, func(expression string) (string, error) {
		return m.call("WebDriver:ExecuteScript", execution(expression))
	}}
}

// marionette's messages are a length, a colon and that much JSON.
type marionette struct {
	to   io.Writer
	from *bufio.Reader
}

func (m marionette) read() ([]byte, error) {
	prefix, err := m.from.ReadString(':')
	if err != nil {
		return nil, err
	}
	length, err := strconv.Atoi(strings.TrimSuffix(prefix, ":"))
	if err != nil {
		return nil, err
	}
	message := make([]byte, length)
	_, err = io.ReadFull(m.from, message)
	return message, err
}

// call returns a command's value, if that is a string.
func (m marionette) call(command, parameters string) (string, error) {
	request := fmt.Sprintf(`[0, 1, %q, %s]`, command, parameters)
	if _, err := fmt.Fprintf(m.to, "%d:%s", len(request), request); err != nil {
		return "", err
	}
	message, err := m.read()
	if err != nil {
		return "", err
	}
	var reply [4]json.RawMessage // its kind, its number, an error and a result
	if err := json.Unmarshal(message, &reply); err != nil || string(reply[2]) != "null" {
		return "", errors.Join(err, fmt.Errorf("%s: %s", command, reply[2]))
	}
	var result struct{ Value string }
	err = json.Unmarshal(reply[3], &result)
	return result.Value, err
}
