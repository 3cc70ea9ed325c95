package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/internal/text/source"
)

// Settings say what a run is to do in Slurm. With none, it only looks for jobs.
type Settings struct {
	Request
	// Allocate holds nodes while they are measured. Keep holds them from then until
	// the run ends, so that no job starts on a culprit before it is drained.
	Allocate, Keep bool
	// Direct measures subjects that are out of service, which cannot be allocated.
	Direct bool
	// MostDrained turns draining on. It counts the nodes that earlier runs drained.
	MostDrained       int
	Resume, Broadcast bool
	// DrainWait lets a rollout drain nodes, and is how long it waits for their jobs.
	DrainWait time.Duration
}

// Session is one run's dealings with Slurm. A nil one has none, and admits every host.
type Session struct {
	client   *Client
	settings Settings
	reserved map[string]bool
	warn     func(string)
	// allocated ends, with the reason as its cause, when an allocation is lost.
	allocated context.Context //nolint:containedctx // it is an event, and bounds no call
	lose      context.CancelCauseFunc

	mutex sync.Mutex
	jobs  []*job
	// released are the ids of this run's earlier jobs.
	released []string
	// shared are the hosts that were measured whether or not they had jobs.
	shared map[string]bool
	// refused has the latest word on each host.
	refused Refusals

	broadcasts broadcasts
	maintenance
}

// Open checks the settings against the cluster, and changes nothing.
func Open(ctx context.Context, client *Client, settings Settings, warn func(string)) (*Session, error) {
	cluster, err := client.Look(ctx)
	if err != nil {
		return nil, source.Problem{Message: err.Error(), Outage: true}
	}
	if err := cluster.CheckPartitions(settings.Partitions); err != nil {
		return nil, err
	}
	s := &Session{client: client, settings: settings, warn: warn, shared: map[string]bool{}, refused: Refusals{}}
	s.maintained, s.givenBack = map[string]bool{}, map[string]record.NodeAction{}
	if settings.Reservation != "" {
		if s.reserved, err = client.reserved(ctx, settings.Reservation); err != nil {
			return nil, err
		}
	}
	s.allocated, s.lose = context.WithCancelCause(context.WithoutCancel(ctx))
	return s, nil
}

// OwnJobs returns the jobs that are no stranger's: the one that rdmarun runs in, and its own.
func (s *Session) OwnJobs() []string {
	if s == nil {
		return []string{os.Getenv("SLURM_JOB_ID")}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return append(s.held(), s.released...)
}

func (s *Session) held() []string {
	return append([]string{os.Getenv("SLURM_JOB_ID")}, lists.Map(s.jobs, func(j *job) string { return j.id })...)
}

func (s *Session) rules(role Role) rules {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return rules{
		allocate: s.settings.Allocate, direct: role == Subject && (s.settings.Direct || !s.settings.Allocate),
		partitions: s.settings.Partitions, reserved: s.reserved, held: s.held(), ownReason: s.reason,
	}
}

// Share notes that a host is measured whether or not it has jobs, so that slow tests do not drain it.
func (s *Session) Share(host string) {
	if s == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.shared[host] = true
}

// Refusals says of each host that must be left alone why that is.
type Refusals map[string]string

// Err returns nil for a host that may be used.
func (r Refusals) Err(host string) error {
	if r[host] == "" {
		return nil
	}
	return errors.New(r[host])
}

// Vet says which hosts Admit would refuse at once, and why. It allocates nothing.
func (s *Session) Vet(ctx context.Context, hosts []string, role Role) (refused Refusals, err error) {
	if s == nil {
		return refused, nil
	}
	return s.decide(hosts, func() (Refusals, error) {
		cluster, err := s.look(ctx)
		if err != nil {
			return nil, err
		}
		refused, _ = s.rules(role).sort(hosts, cluster)
		return refused, nil
	})
}

// Admit says which hosts must not be measured, and why, and allocates the others if it is to.
func (s *Session) Admit(ctx context.Context, hosts []string, role Role) (refused Refusals, err error) {
	if s == nil || len(hosts) == 0 {
		return refused, nil
	}
	return s.decide(hosts, func() (Refusals, error) { return s.admit(ctx, hosts, role) })
}

func (s *Session) admit(ctx context.Context, hosts []string, role Role) (refused Refusals, err error) {
	if err := s.Lost(); err != nil {
		refused = Refusals{}
		for _, host := range hosts {
			refused[host] = err.Error()
		}
		return refused, nil
	}
	refused, _, err = s.claim(ctx, hosts, s.rules(role), s.keep)
	return refused, err
}

func (r rules) sort(hosts []string, cluster *Cluster) (refused Refusals, wanted []*Node) {
	refused = Refusals{}
	for _, host := range hosts {
		n := cluster.node(host)
		if refusal, needed := r.judge(n, cluster); refusal != "" {
			refused[host] = refusal
		} else if needed {
			wanted = append(wanted, n)
		}
	}
	return refused, lists.Distinct(wanted)
}

// claim asks for the hosts until each is held or refused. Slurm grants a job whole
// or not at all, so after a refusal it looks again: a node may have been taken meanwhile.
// The cluster that it returns shows the new jobs.
func (s *Session) claim(ctx context.Context, hosts []string, r rules, granted func(*job)) (Refusals, *Cluster, error) {
	const mostRounds = 6
	failed, denials := map[placement]bool{}, map[string]error{}
	var denied []*jobSpec
	for round := 0; ; round++ {
		cluster, err := s.look(ctx)
		if err != nil {
			return nil, nil, err
		}
		refused, wanted := r.sort(hosts, cluster)
		r.noteFailures(denied, cluster, failed)
		specs := r.jobSpecs(wanted, cluster, failed)
		if len(specs) == 0 || round == mostRounds {
			for _, host := range hosts {
				if _, needed := r.judge(cluster.node(host), cluster); needed {
					refused[host] = fmt.Sprint("it could not be allocated: ", cmp.Or(denials[cluster.node(host).Name], errors.New("its state keeps changing")))
				}
			}
			return refused, cluster, nil
		}
		denied = nil
		for _, spec := range specs {
			j, err := s.client.allocate(ctx, s.settings.Request, spec)
			if err == nil {
				granted(j)
				r.held = append(r.held, j.id)
				continue
			}
			denied = append(denied, spec)
			for _, node := range spec.nodes {
				denials[node] = err
			}
		}
	}
}

// noteFailures rules out the denied specs whose nodes are all still free, since
// asking again would change nothing.
func (r rules) noteFailures(denied []*jobSpec, cluster *Cluster, failed map[placement]bool) {
	for _, spec := range denied {
		if _, wanted := r.sort(spec.nodes, cluster); len(wanted) == len(spec.nodes) {
			for _, node := range spec.nodes {
				failed[placement{node, spec.partition.Name}] = true
			}
		}
	}
}

// look waits a while for the epilogs of this run's earlier jobs.
func (s *Session) look(ctx context.Context) (*Cluster, error) {
	s.mutex.Lock()
	released := slices.Clone(s.released)
	s.mutex.Unlock()
	ending := func(n *Node) bool {
		return slices.ContainsFunc(n.jobs, func(id string) bool { return slices.Contains(released, id) })
	}
	for deadline := time.Now().Add(s.settings.Wait); ; {
		cluster, err := s.client.lookWithJobs(ctx)
		if err != nil || !slices.ContainsFunc(cluster.Nodes, ending) || time.Now().After(deadline) {
			return cluster, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

func (s *Session) keep(j *job) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.jobs = append(s.jobs, j)
	go func() {
		<-j.ended
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if slices.Contains(s.jobs, j) {
			s.lose(fmt.Errorf("the Slurm allocation %s of %s ended early: it was cancelled, or reached its time limit", j.id, hostlist.Fold(j.nodes)))
		}
	}()
}

// Lost returns nil unless an allocation has ended before its time.
func (s *Session) Lost() error {
	if s == nil {
		return nil
	}
	return context.Cause(s.allocated)
}

// Guard returns a context for measuring, which ends if an allocation is lost.
// done gives the nodes back, unless they are kept for the whole run.
func (s *Session) Guard(ctx context.Context) (guarded context.Context, done func()) {
	if s == nil {
		return ctx, func() {}
	}
	guarded, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.allocated, cancel)
	return guarded, func() {
		stop()
		cancel()
		if !s.settings.Keep {
			s.Release(ctx)
		}
	}
}

// Release gives back every node that is held, even if ctx has ended.
func (s *Session) Release(ctx context.Context) {
	if s == nil {
		return
	}
	s.mutex.Lock()
	jobs := s.jobs
	s.jobs = nil
	s.mutex.Unlock()
	s.release(ctx, jobs)
}

func (s *Session) release(ctx context.Context, jobs []*job) {
	for _, j := range jobs {
		s.mutex.Lock()
		s.released = append(s.released, j.id)
		s.mutex.Unlock()
		if err := s.client.release(ctx, j); err != nil {
			s.warn(fmt.Sprintf("the Slurm allocation %s may last until its time limit: %v", j.id, err))
		}
	}
}
