package rdma_test

import (
	"testing"

	"rdmarun/internal/sim"
	"rdmarun/internal/sim/mellanox"
)

func TestStagedFilesAreSentOnceAndThenUsedUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{})
	r.image("new.bin", psid, newFirmware)
	r.bundle("ofed.tgz", mellanox.Bundle{Version: release, Distro: sim.Distro})
	r.runsJob() // staging disturbs nobody
	for name, arguments := range map[string]string{firmware: "images: new.bin", "rdma_ofed": "src: ofed.tgz"} {
		staging := "{stage_only: true, " + arguments + "}"
		r.untouched(func() outcome { return r.check(name, staging) }).is(t, changed)
		r.run(name, staging).is(t, changed)
		r.steady(name, staging)
		r.run(name, "{force: true, "+arguments+"}").is(t, changed)
		r.steady(name, staging)
		if left := r.sh("ls -A " + workFolder + "/staged"); left != "" {
			t.Errorf("%s left staged: %s", name, left)
		}
	}
}

func TestAJobUsesTheStagedCopy(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{})
	r.image("new.bin", psid, newFirmware)
	r.run(firmware, "{images: new.bin, stage_only: true}").is(t, changed)
	r.sh("ln " + workFolder + "/staged/* /var/lib/witness")
	must(t, r.vendor.Hold())
	wait := r.start(t.Context(), r.host(), firmware, "images: new.bin")
	eventually(t, "the burn to begin", r.vendor.Holding)
	if same := r.sh("find " + workFolder + "/jobs -samefile /var/lib/witness"); same == "" {
		t.Error("the image was sent again")
	}
	must(t, r.vendor.Release())
	wait().is(t, changed)
}

func TestDamagedStagedImageIsSentAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{})
	r.image("new.bin", psid, newFirmware)
	r.run(firmware, "{images: new.bin, stage_only: true}").is(t, changed)
	r.hasFirmware(0, oldFirmware, oldFirmware)
	r.sh("for file in " + workFolder + "/staged/*; do echo damage >>$file; done")
	r.run(firmware, "images: new.bin").is(t, changed)
	r.hasFirmware(0, newFirmware, oldFirmware)
}
