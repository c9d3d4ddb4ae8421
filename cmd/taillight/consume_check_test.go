package main

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/taillight/taillight/aggregator/stream"
	"github.com/taillight/taillight/test/porttest"
	"github.com/taillight/taillight/test/redistest"
)

func TestAnUnfitRedisIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	for _, row := range []struct{ settings, says string }{
		{"--maxmemory 50mb --maxmemory-policy allkeys-lru", "maxmemory-policy is allkeys-lru"},
		{"--maxmemory 50mb --maxmemory-policy volatile-lru --rename-command CONFIG HIDDEN", "maxmemory-policy is volatile-lru"},
		{"--maxmemory 1 --maxmemory-policy volatile-ttl", "maxmemory-policy is volatile-ttl"},
		{"--user default on nopass ~* +@all -time", "TIME"},
		{"--rename-command XDEL HIDDEN", "XDEL"},
		{"--cluster-enabled yes --bind 127.0.0.1 --cluster-port PORT", "cluster-enabled"},
	} {
		t.Run(row.says, func(t *testing.T) {
			t.Parallel()
			_, port, _ := strings.Cut(porttest.Reserve(t), ":")
			server := redistest.StartTCP(t, strings.Fields(strings.Replace(row.settings, "PORT", port, 1))...)
			for _, line := range []string{"feed --generate 5", "consume", "serve --listen 127.0.0.1:0", "quarantine release 1 --reason fine"} {
				ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second) // a service that is not refused runs on
				var errs strings.Builder
				code := execute(ctx, strings.Fields(line+" --redis "+server.URL), &streams{nil, io.Discard, &errs})
				if cancel(); code != exitBadInput || !strings.Contains(errs.String(), row.says) {
					t.Fatalf("%s: exit %d\n%s", line, code, &errs)
				}
			}
			if keys, err := server.Client.DBSize(t.Context()).Result(); keys != 0 || err != nil {
				t.Errorf("%d keys were written, %v", keys, err)
			}
		})
	}
}

func TestARedisThatCannotEvictIsNotRefused(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"--maxmemory-policy allkeys-lru", "--maxmemory 50mb --rename-command CONFIG HIDDEN"} {
		server := redistest.Start(t, strings.Fields(settings)...)
		if printed := wantCommand(t, "", []string{"feed", "--generate", "5", "--redis", server.URL}, exitDone); !strings.HasPrefix(printed, "fed 5") {
			t.Errorf("with %s, feed printed %s", settings, printed)
		}
	}
}

func TestReadingIsNeverRefused(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, strings.Fields("--maxmemory 50mb --maxmemory-policy allkeys-lru --user reader on nopass %R~* +@read")...)
	server.Add(stream.ReviewKey, "*", "v", "1", "result", `{"number":77}`)
	url := strings.Replace(server.URL, "://", "://reader:any@", 1)
	wantCommand(t, "", []string{"quarantine", "list", "--redis", url}, exitDone, "77", "1 waiting")
}
