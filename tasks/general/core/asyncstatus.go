package core

import (
	"context"
	"fmt"
	"regexp"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
)

type asyncStatusArgs struct {
	JID  string `arg:"jid,required" doc:"The ansible_job_id that the task returned."`
	Mode string `arg:"mode" default:"status" choices:"status,cleanup" doc:"Whether to read the job's result, or remove its files."`
}

var jobID = regexp.MustCompile(`^\w[\w.]*$`)

func (a asyncStatusArgs) Validate() error {
	if !jobID.MatchString(a.JID) {
		return fmt.Errorf("%q is not a job's id", a.JID)
	}
	return nil
}

func asyncStatusModule() *module.Module {
	return module.New(module.Info{
		Name:    "async_status",
		Summary: "Read the result of a command that was started with async.",
		Details: "It returns started, finished, ansible_job_id and results_file and, once the job has finished, all that the command would have. " +
			"It fails if the command did, outlasted its limit or was lost. Use the same become as the task that started the job.\n\n" +
			"cleanup returns erased. It does not stop a job that still runs.",
		Example: `- command: /opt/ofed/mlnxofedinstall --force
  async: 3600
  poll: 0
  register: install

- async_status:
    jid: "{{ install.ansible_job_id }}"
  register: job
  until: job is finished
  retries: 360
  delay: 10`,
	}, planAsyncStatus)
}

func planAsyncStatus(ctx context.Context, host *module.Host, args asyncStatusArgs) (module.Plan, error) {
	var plan module.Plan
	if args.JID == noJob {
		plan.Result.Skipped = true
		asyncJob{id: noJob}.describe(&plan.Result, true)
		return plan, nil
	}
	job, err := findJob(ctx, host, args.JID)
	if err != nil {
		return plan, err
	}
	ran, err := job.call(ctx, nil, "look")
	if err != nil {
		return plan, err
	}
	if args.Mode == "status" || answer.Parse(string(ran.Stdout)).Line("state") == "missing" {
		err = job.read(ran, &plan.Result)
		return plan, err
	}
	plan.Result.Values = value.NewDict("ansible_job_id", job.id, "erased", job.folder, "started", false, "finished", false)
	plan.Unpredictable = true
	plan.Apply = func(ctx context.Context, result *module.Result) error {
		result.Changed = false // as in Ansible: the files are no part of the host's state
		_, err := job.call(ctx, nil, "erase")
		return err
	}
	return plan, nil
}
