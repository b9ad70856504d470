package main

import (
	"os"
	"testing"
)

// inShell returns the arguments of a ksim exec whose command is a line for sh, in which $0 is ksim.
func inShell(t *testing.T, line string, flags ...string) []string {
	t.Helper()
	if _, err := os.Stat("/bin/sh"); err != nil {
		t.Skip("there is no shell")
	}
	return append(append([]string{"exec"}, flags...), "--", "sh", "-c", line, ownPath(t))
}

// loseOne returns the arguments of a ksim exec whose command loses a record. On a running clock, the
// followers could leave the ISR while a slow machine starts each ksim ctl.
func loseOne(t *testing.T, flags ...string) []string {
	const line = `"$0" ctl stall 2 3 && "$0" ctl produce orders acks=1 value=a && "$0" ctl kill 1`
	return inShell(t, line, append(flags, "--topic", "orders", "--manual-clock")...)
}

func TestExecSetsTheEnvironmentAndPassesOnTheStatus(t *testing.T) {
	wantExit(t, 0, inShell(t, `echo "at $KAFKA_BOOTSTRAP_SERVERS" && "$0" ctl wait topic orders`, "--topic", "orders"), "at 127.0.0.1:")
	wantExit(t, 7, inShell(t, "exit 7"))
	wantExit(t, 128+9, inShell(t, "kill -9 $$"))
	wantExit(t, exitNotFound, []string{"exec", "--", "no-such-program"}, "no-such-program")
	wantExit(t, exitUsage, inShell(t, "true", "--fail-on", "lsot"), `did you mean "lost"?`)
}

func TestExecFailsOnTheFindingsNamed(t *testing.T) {
	wantExit(t, exitFailed, loseOne(t, "--fail-on", "lost,duplicated"), "lost: orders/0 offset 0")
	wantExit(t, 0, loseOne(t, "--fail-on", "duplicated"))
	wantExit(t, 0, loseOne(t))
}

func TestExecFailsOnAFindingFromBeforeAReset(t *testing.T) {
	const line = `"$0" ctl stall 2 3 && "$0" ctl produce orders acks=1 && "$0" ctl kill 1 && "$0" ctl reset && "$0" ctl produce orders`
	wantExit(t, exitFailed, inShell(t, line, "--topic", "orders", "--manual-clock", "--fail-on", "lost"), "before reset 1", "lost: orders/0 offset 0")
	wantExit(t, 0, inShell(t, `"$0" ctl produce orders && "$0" ctl reset`, "--fail-on", "lost"))
}

func TestExecFailsOnAFindingFromBeforeAClear(t *testing.T) {
	const line = `"$0" ctl stall 2 3 && "$0" ctl produce orders acks=1 && "$0" ctl kill 1 && "$0" ctl clear`
	wantExit(t, exitFailed, inShell(t, line, "--topic", "orders", "--manual-clock", "--fail-on", "lost"),
		"before clear 1", "lost: orders/0 offset 0")
}

func TestExecFailsIfThereIsNothingToJudge(t *testing.T) {
	prepare := []string{"--fail-on", "lost", "--init", tempFile(t, "init.ksim", "produce orders\n")}
	wantExit(t, exitFailed, inShell(t, "true", prepare...), "nothing to judge")
	wantExit(t, exitFailed, inShell(t, `"$0" ctl reset`, prepare...), "nothing to judge")
	wantExit(t, 0, inShell(t, `"$0" ctl consume orders`, prepare...))
}

func TestExecFailsWhileAVerdictIsUndecided(t *testing.T) {
	const line = `"$0" ctl stall 2 3 && "$0" ctl produce orders acks=1 && "$0" ctl kill all`
	wantExit(t, exitFailed, inShell(t, line, "--topic", "orders min.insync.replicas=3", "--manual-clock", "--fail-on", "lost"), "undecided: lost")
}

func TestExecRunsAScriptBesideTheCommand(t *testing.T) {
	script := tempFile(t, "faults.ksim", "cluster brokers=4\ntopic orders\nwait partition orders/0 log-end=1 within=3m\nstop 1\nsleep 1h\n")
	wantExit(t, 0, inShell(t, `"$0" ctl seed orders value=a && "$0" ctl wait partition orders/0 leader=2 && "$0" ctl expect broker 4 state=running`, "--script", script))

	late := tempFile(t, "late.ksim", "sleep 1h\nkill 1\nexpect broker 1 state=running\n")
	wantExit(t, exitFailed, inShell(t, "true", "--script", late), "had ended by", "late.ksim:3", "actual state=down", "broker 1 is killed")

	failing := tempFile(t, "failing.ksim", "expect broker 1 state=down\n")
	wantExit(t, exitFailed, inShell(t, "exec sleep 60", "--script", failing), "failing.ksim:1", "actual state=running")
}

func TestRunDoesNotTakeAScriptForItsReport(t *testing.T) {
	first, second := tempFile(t, "a.ksim", "heal\n"), tempFile(t, "b.ksim", "heal\n")
	wantExit(t, exitUsage, []string{"run", "--junit", first, second}, "would overwrite the script")
	wantExit(t, 0, []string{"run", first})
}

func TestExploreSearchesACompactedTopic(t *testing.T) {
	wantExit(t, exitFailed, []string{"explore", "--acks", "1", "--set", "cleanup.policy=compact", "--set", "ssl.key.password=x"}, "key=k")
}

func TestExecTakesTLSFromItsScript(t *testing.T) {
	wantExit(t, 0, inShell(t, `test -s "$KSIM_TLS_CA"`, "--script", tempFile(t, "tls.ksim", "cluster tls\n")))
}
