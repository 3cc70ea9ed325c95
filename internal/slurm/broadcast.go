package slurm

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"rdmarun/internal/text/hostlist"
	"rdmarun/transport"
)

const (
	// smallestBroadcast is the size below which an allocation costs more than it saves.
	smallestBroadcast = 4 << 20
	// gathering is how long a broadcast waits for one more host that lacks the file.
	gathering = 2 * time.Second
	// broadcastTimeout ends a broadcast that a silent node holds up.
	broadcastTimeout = 30 * time.Minute
)

// broadcasts gathers the hosts that ask for one file at about the same time.
type broadcasts struct {
	mutex sync.Mutex
	// open holds those that have not begun, by the file's hash.
	open map[string]*broadcast
	// turn is held by the one under way, as they would want the same nodes.
	turn sync.Mutex
	// user is the id of whom Slurm writes files as.
	user func() (string, error)
}

type broadcast struct {
	// folder has the same name on every host, and only the job's user may enter it.
	folder string
	hosts  []string
	// preparing counts the hosts that are still making the folder.
	preparing sync.WaitGroup
	timer     *time.Timer
	done      chan struct{}
}

// folderScript keeps a private $folder for $owner, or for its own user, for as long as it runs.
//
//go:embed folder.sh
var folderScript string

func keepFolder(folder, owner string) string {
	return "folder=" + transport.Quote(folder) + " owner=" + transport.Quote(owner) + " mark=" + transport.Quote(rowMark) + "\n" + folderScript
}

// remove does not leave it to folderScript, which has only a second once it is ended.
func remove(ctx context.Context, run Runner, keeper *heldCommand, folder string) {
	defer keeper.end()
	_, _ = run(ctx, transport.Command{Script: transport.Quote("rm", "-rf", folder), Timeout: commandTimeout})
}

func scratchFolder() string { return "/var/tmp/rdmarun-sbcast-" + rand.Text() }

// Shortcut returns a transport.Push.Shortcut that goes by sbcast, or nil. run
// runs commands on the host, as the user who is to get the file.
func (s *Session) Shortcut(host string, run Runner, source *transport.Source) func(context.Context, string) bool {
	if s == nil || !s.settings.Broadcast || source.Size() < smallestBroadcast || source.Path() == "" {
		return nil
	}
	return func(ctx context.Context, staged string) bool {
		b, owner, err := s.join(ctx, source)
		if err != nil {
			return false
		}
		folder, err := holdCommand(ctx, run, "mkdir", keepFolder(b.folder, owner))
		if err == nil {
			defer remove(ctx, run, folder, b.folder)
			s.broadcasts.mutex.Lock()
			b.hosts = append(b.hosts, host)
			s.broadcasts.mutex.Unlock()
		}
		if b.preparing.Done(); err != nil {
			return false
		}
		select {
		case <-b.done:
		case <-ctx.Done():
			return false
		}
		// The folder's owner may be another user, whose links must not be followed.
		const take = `[ -f "$1" ] && [ ! -h "$1" ] && cat "$1" >"$2" && [ "$(checksum "$2")" = "$3" ] && exit; : >"$2"; exit 1`
		result, err := run(ctx, transport.Command{
			Script: transport.ChecksumFunction + "set -- " + transport.Quote(b.folder+"/file", staged, source.SHA256()) + "\n" + take,
		})
		return err == nil && result.Status == 0
	}
}

// join returns the broadcast that is gathering hosts for source, and the job's user.
func (s *Session) join(ctx context.Context, source *transport.Source) (*broadcast, string, error) {
	all := &s.broadcasts
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if all.open == nil {
		all.open = map[string]*broadcast{}
		all.user = sync.OnceValues(func() (string, error) { return s.client.output(context.WithoutCancel(ctx), "id", "-u") })
	}
	owner, err := all.user()
	if err != nil {
		return nil, "", err
	}
	b := all.open[source.SHA256()]
	if b != nil && b.timer.Stop() {
		b.timer.Reset(gathering)
	} else {
		b = &broadcast{folder: scratchFolder(), done: make(chan struct{})}
		b.timer = time.AfterFunc(gathering, func() { s.send(ctx, b, source) })
		all.open[source.SHA256()] = b
	}
	b.preparing.Add(1)
	return b, strings.TrimSpace(owner), nil
}

// send does what it can. A host that finds no healthy file afterwards gets it by SFTP.
func (s *Session) send(ctx context.Context, b *broadcast, source *transport.Source) {
	defer close(b.done)
	// The host that made the timer may still be joining.
	s.broadcasts.mutex.Lock()
	if s.broadcasts.open[source.SHA256()] == b {
		delete(s.broadcasts.open, source.SHA256())
	}
	s.broadcasts.mutex.Unlock()
	if b.preparing.Wait(); len(b.hosts) < 2 {
		return
	}
	s.broadcasts.turn.Lock()
	defer s.broadcasts.turn.Unlock()
	ctx, cancel := context.WithTimeout(ctx, broadcastTimeout)
	defer cancel()
	if err := s.sbcast(ctx, b, source); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		s.warn("SFTP takes over from sbcast: " + err.Error())
	}
}

func (s *Session) sbcast(ctx context.Context, b *broadcast, source *transport.Source) error {
	var jobs []*job
	defer func() { s.release(ctx, jobs) }()
	r := s.rules(Partner)
	r.allocate = true
	refused, cluster, err := s.claim(ctx, b.hosts, r, func(j *job) { jobs = append(jobs, j) })
	if err != nil {
		return err
	}
	var ids, missed []string
	for _, host := range b.hosts {
		if refused[host] != "" {
			missed = append(missed, host)
		} else {
			ids = append(ids, cluster.node(host).jobs...)
		}
	}
	slices.Sort(ids)
	slices.SortFunc(missed, hostlist.Compare)
	if len(ids) > 0 {
		err = s.client.sbcast(ctx, source, b.folder+"/file", slices.Compact(ids))
	}
	if err == nil && len(missed) > 0 {
		err = fmt.Errorf("it cannot reach %s (%s: %s)", hostlist.Fold(missed), missed[0], refused[missed[0]])
	}
	return err
}

func (c *Client) sbcast(ctx context.Context, source *transport.Source, to string, jobs []string) error {
	from := source.Path()
	if c.Push != nil {
		place := scratchFolder()
		folder, err := holdCommand(ctx, c.Run, "mkdir", keepFolder(place, ""))
		if err != nil {
			return err
		}
		defer remove(ctx, c.Run, folder, place)
		from = place + "/file"
		if _, err := c.Push(ctx, transport.Push{Source: source, Path: from, Differs: true, Scratch: true}); err != nil {
			return err
		}
	}
	var errs []error
	for _, id := range jobs {
		result, err := c.Run(ctx, transport.Command{Script: transport.Quote("sbcast", "--jobid="+id, from, to)})
		errs = append(errs, failure("sbcast", result, err))
	}
	return errors.Join(errs...)
}
