/** Expected failures: each has a stable code, its cause and the next step. */
/** Something that a person has to put right. The code is stable, and docs/troubleshooting.md lists it. */
interface Problem {
    /** Lower-case words joined by hyphens, such as `policy-missing`. */
    code: string;
    /** What is wrong, as a sentence. */
    message: string;
    /** The next step, as a sentence. */
    hint: string;
}
/** An expected failure, as opposed to a bug. It carries every problem found, so that all can be fixed at once. */
declare class TrainError extends Error {
    readonly problems: Problem[];
    constructor(problems: Problem | Problem[], options?: ErrorOptions);
}

type MergeMethod = 'merge' | 'squash' | 'rebase';
type Weekday = 'mon' | 'tue' | 'wed' | 'thu' | 'fri' | 'sat' | 'sun';
/** What every kind of gate has. docs/policy.md describes the keys that these fields come from. */
interface GateBase {
    name: string;
    /** Globs of the test reports. */
    records: string[];
    mustRun: string[];
    /** Undefined unless the policy sets it, as is `retriesInReport`, so that older evidence keeps its keys. */
    quarantine?: string[];
    retriesInReport?: true;
    paths: string[];
    pathsIgnore: string[];
    /** Unlike `paths`, it leaves out the files that no gate claims. Undefined unless the policy sets it. */
    onlyPaths?: string[];
    /** Workspace packages, and globs of source files. The gate reads them and what they depend on. Undefined unless set. */
    packages?: string[];
    reach?: string[];
    needs: string[];
    timeoutMs: number;
    /** The policy sets no `timeout`, so time-limits.ts decides when a run has taken too long. */
    hasDefaultTimeout?: true;
    /** How long a result stays valid. */
    reuseMs: number;
    /** A result is valid only for the commit that was tested, not for others with the same tree. */
    byCommit: boolean;
}
/** Dispatches one of the repository's own workflows, and is judged by its jobs. */
interface WorkflowGate extends GateBase {
    kind: 'workflow';
    /** A file name in `.github/workflows`. */
    workflow: string;
    inputs: Record<string, string>;
    jobs: string[];
    maySkip: string[];
    mayFail: string[];
    artifacts: string[];
    reusePrRun: boolean;
    /** A skipped job is excused if it did not run for the entries' own heads either. */
    skips?: 'as-on-pull-requests';
}
/** Runs a shell command, and is judged by its exit code. */
interface CommandGate extends GateBase {
    kind: 'command';
    command: string;
    /** Runs before `command`, in a shell of its own. */
    setup?: string;
    passEnv: string[];
    incompleteExitCodes: number[];
}
/** A check that the base's rules require. With `appId`, only that App's report counts. */
interface RequiredCheck {
    name: string;
    appId?: number;
}
/** Lets the repository's CI start by itself, and is judged by the statuses and check runs that it reports. */
interface ChecksGate extends GateBase {
    kind: 'checks';
    /** Patterns of names, or the base's required checks. */
    checks: string[] | 'required';
    /** What `required` stands for. The host fills it in, so a change of the rules makes older results void. */
    required?: RequiredCheck[];
    /** What starts the CI: the push of a branch, or a draft pull request from that branch. */
    via: 'branch' | 'pull-request';
    maySkip: string[];
    mayFail: string[];
    artifacts: string[];
}
type Gate = WorkflowGate | CommandGate | ChecksGate;
interface FreezeWindow {
    days: Weekday[];
    /** Minutes after midnight. A window whose end is not after its start ends on the next day. */
    fromMinute: number;
    toMinute: number;
    timeZone: string;
    reason?: string;
}
/** A value in a file. `pattern` is the text around it, with `{version}` or `{commit}` in its place. */
interface Field {
    path: string;
    /** Absent for a submodule, whose value is its commit. */
    pattern?: string;
    /** How many occurrences are the value, counted from the top of the file. */
    matches: number;
}
type Bump = 'major' | 'minor' | 'patch';
interface Stamp {
    /** The current version is read from the first. The next one is written to all. */
    versions: Field[];
    bump: Bump;
    changelog?: {
        path: string;
        fragments: string;
        heading: string;
    };
}
/** How this repository consumes another. */
interface UpstreamConfig {
    /** `owner/name`, in lower case. */
    repository: string;
    /** Where this repository records the upstream's commit. Absent if the upstream only has to land first. */
    pin?: Field;
    /** Further places that name the same commit, such as a lock file. */
    otherPins?: Field[];
    /** The branch that the upstream's pull requests must be merged into. By default, its default branch. */
    branch?: string;
    preview: boolean;
    needsGoAhead: boolean;
}
/** The conditions under which a pull request is added unasked. All must hold, and at least one is given. */
interface AutoAdd {
    approved: boolean;
    labels: string[];
    authors: string[];
}
interface Policy {
    gates: Gate[];
    /** Globs of branches. Undefined unless the policy sets it. */
    bases?: string[];
    mergeMethod: MergeMethod;
    landVia: 'api' | 'push';
    verify: 'each' | 'batch';
    maxPrefixes: number;
    /** Undefined unless the policy says `order: strict`. */
    isStrictOrder?: boolean;
    reruns: number;
    afterLand: string[];
    bots: string[];
    /** Undefined unless the policy sets it, as is `blockLabels`. */
    autoAdd?: AutoAdd;
    blockLabels?: string[];
    forks: boolean;
    readmit: boolean;
    freezeWindows: FreezeWindow[];
    /** Unless this is false, a declared fixer lands during a person's freeze. */
    fixersPassFreeze?: boolean;
    squashMessage: 'repository' | 'title' | 'title-and-description';
    deleteBranches: boolean;
    dashboard: boolean;
    budget: {
        entryMinutes?: number;
        dayMinutes?: number;
    };
    /** For how long after the request of a fix for a red base an entry whose checks fail as the base's do may follow it. */
    rideBehindFixerMs?: number;
    upstreams: UpstreamConfig[];
    stamp?: Stamp;
}

/** The board: the train as people are shown it. `status --json` and the `result` output print these fields. */

type Board = {
    line: readonly {
        id: string;
        head: string;
        title: string;
        phase: "suspect" | "waiting" | "queued" | "testing" | "held" | "ready";
        gates: readonly {
            name: string;
            state: "green" | "red" | "incomplete" | "unaffected" | "waiting" | "running" | "rerunning";
            cases: readonly string[];
            url?: string | undefined;
            failure?: {
                cause: "base" | "own" | "shared" | "ahead" | "outage";
                ids: readonly string[];
                jobs: readonly {
                    job: string;
                    tests: readonly string[];
                    step?: string | undefined;
                    isFromLog?: boolean | undefined;
                }[];
                url?: string | undefined;
            } | undefined;
            batch?: {
                id: string;
                isGreen: boolean;
                url?: string | undefined;
            } | undefined;
        }[];
        edits: readonly string[];
        url?: string | undefined;
        slot?: number | undefined;
        reason?: {
            code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
            detail?: string | undefined;
            ids?: readonly string[] | undefined;
            files?: readonly string[] | undefined;
            commands?: readonly string[] | undefined;
            commit?: string | undefined;
            url?: string | undefined;
            needsRebase?: boolean | undefined;
        } | undefined;
        isFixer?: boolean | undefined;
        remarks?: readonly ({
            kind: "after";
            ids: readonly string[];
        } | {
            kind: "excused";
            fixer: string;
            checks: readonly string[];
        } | {
            kind: "tests";
            gate: string;
            flaky: readonly string[];
            quarantined: readonly string[];
        } | {
            kind: "hint";
            gate: string;
            hint: {
                code: "unmarked-retries" | "untied-artifact" | "may-fail-artifact" | "optional-artifact" | "timeout" | "default-timeout" | "wait-limit" | "check-skipped" | "ci-silent";
                detail: string;
            };
        } | {
            kind: "run-waits";
            gate: string;
            waitsFor: "runner" | "approval" | "turn";
        } | {
            kind: "base-moving";
            files: readonly string[];
        } | {
            kind: "moved";
            why: "unstable" | "unattributed" | "fixer" | "failed-fix" | "suspect" | "cleared" | "dependant";
            behind?: string | undefined;
        } | {
            kind: "passes";
            ids: readonly string[];
        } | {
            kind: "up-to-date";
        } | {
            kind: "version";
            version: string;
        } | {
            kind: "upstream";
            name: string;
            commit: string;
            pin?: string | undefined;
        } | {
            kind: "preview";
            commits: readonly string[];
            gates: readonly {
                name: string;
                state: "green" | "red" | "incomplete" | "unaffected" | "waiting" | "running" | "rerunning";
                cases: readonly string[];
                url?: string | undefined;
                failure?: {
                    cause: "base" | "own" | "shared" | "ahead" | "outage";
                    ids: readonly string[];
                    jobs: readonly {
                        job: string;
                        tests: readonly string[];
                        step?: string | undefined;
                        isFromLog?: boolean | undefined;
                    }[];
                    url?: string | undefined;
                } | undefined;
                batch?: {
                    id: string;
                    isGreen: boolean;
                    url?: string | undefined;
                } | undefined;
            }[];
        })[] | undefined;
        dueAtMs?: number | undefined;
    }[];
    waiting: readonly {
        id: string;
        head: string;
        title: string;
        phase: "suspect" | "waiting" | "queued" | "testing" | "held" | "ready";
        gates: readonly {
            name: string;
            state: "green" | "red" | "incomplete" | "unaffected" | "waiting" | "running" | "rerunning";
            cases: readonly string[];
            url?: string | undefined;
            failure?: {
                cause: "base" | "own" | "shared" | "ahead" | "outage";
                ids: readonly string[];
                jobs: readonly {
                    job: string;
                    tests: readonly string[];
                    step?: string | undefined;
                    isFromLog?: boolean | undefined;
                }[];
                url?: string | undefined;
            } | undefined;
            batch?: {
                id: string;
                isGreen: boolean;
                url?: string | undefined;
            } | undefined;
        }[];
        edits: readonly string[];
        url?: string | undefined;
        slot?: number | undefined;
        reason?: {
            code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
            detail?: string | undefined;
            ids?: readonly string[] | undefined;
            files?: readonly string[] | undefined;
            commands?: readonly string[] | undefined;
            commit?: string | undefined;
            url?: string | undefined;
            needsRebase?: boolean | undefined;
        } | undefined;
        isFixer?: boolean | undefined;
        remarks?: readonly ({
            kind: "after";
            ids: readonly string[];
        } | {
            kind: "excused";
            fixer: string;
            checks: readonly string[];
        } | {
            kind: "tests";
            gate: string;
            flaky: readonly string[];
            quarantined: readonly string[];
        } | {
            kind: "hint";
            gate: string;
            hint: {
                code: "unmarked-retries" | "untied-artifact" | "may-fail-artifact" | "optional-artifact" | "timeout" | "default-timeout" | "wait-limit" | "check-skipped" | "ci-silent";
                detail: string;
            };
        } | {
            kind: "run-waits";
            gate: string;
            waitsFor: "runner" | "approval" | "turn";
        } | {
            kind: "base-moving";
            files: readonly string[];
        } | {
            kind: "moved";
            why: "unstable" | "unattributed" | "fixer" | "failed-fix" | "suspect" | "cleared" | "dependant";
            behind?: string | undefined;
        } | {
            kind: "passes";
            ids: readonly string[];
        } | {
            kind: "up-to-date";
        } | {
            kind: "version";
            version: string;
        } | {
            kind: "upstream";
            name: string;
            commit: string;
            pin?: string | undefined;
        } | {
            kind: "preview";
            commits: readonly string[];
            gates: readonly {
                name: string;
                state: "green" | "red" | "incomplete" | "unaffected" | "waiting" | "running" | "rerunning";
                cases: readonly string[];
                url?: string | undefined;
                failure?: {
                    cause: "base" | "own" | "shared" | "ahead" | "outage";
                    ids: readonly string[];
                    jobs: readonly {
                        job: string;
                        tests: readonly string[];
                        step?: string | undefined;
                        isFromLog?: boolean | undefined;
                    }[];
                    url?: string | undefined;
                } | undefined;
                batch?: {
                    id: string;
                    isGreen: boolean;
                    url?: string | undefined;
                } | undefined;
            }[];
        })[] | undefined;
        dueAtMs?: number | undefined;
    }[];
    hold?: {
        code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
        detail?: string | undefined;
        ids?: readonly string[] | undefined;
        files?: readonly string[] | undefined;
        commands?: readonly string[] | undefined;
        commit?: string | undefined;
        url?: string | undefined;
        needsRebase?: boolean | undefined;
    } | undefined;
    stopsFixers?: boolean | undefined;
    recentEjections?: readonly {
        id: string;
        title: string;
        atMs: number;
        reason: {
            code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
            detail?: string | undefined;
            ids?: readonly string[] | undefined;
            files?: readonly string[] | undefined;
            commands?: readonly string[] | undefined;
            commit?: string | undefined;
            url?: string | undefined;
            needsRebase?: boolean | undefined;
        };
        cases: readonly string[];
        url?: string | undefined;
    }[] | undefined;
};

/**
 * The stored format, in two parts. The document holds evidence and history, and losing it costs only runs. The
 * checkpoint holds whatever guards a promise, and is stored where it cannot expire.
 */

/** Why a tick asks for another. src/messages/ticks.ts has the wording. */
declare const TICK_REASONS: readonly ["commands-left", "requests-unchecked", "new-activity", "base-moved", "run-ended", "run-failing", "job-passed", "run-lost", "runs-pending", "line-changed", "hold-ending", "landed", "landing-called-off", "landing-raced", "landing-unconfirmed", "notices-left", "quota-low", "step-failed", "job-ending", "upgraded"];
type Document = {
    version: 2;
    base: string;
    entries: {
        id: string;
        head: string;
        request: string;
        reorders: {
            why: "unstable" | "unattributed" | "fixer" | "failed-fix" | "suspect" | "cleared" | "dependant";
            atMs: number;
            behind?: string | undefined;
        }[];
        holds: number;
        minutes: number;
        hold?: {
            reason: {
                code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
                detail?: string | undefined;
                ids?: readonly string[] | undefined;
                files?: readonly string[] | undefined;
                commands?: readonly string[] | undefined;
                commit?: string | undefined;
                url?: string | undefined;
                needsRebase?: boolean | undefined;
            };
            untilMs: number;
        } | undefined;
        races?: number | undefined;
        unknownOutcomes?: number | undefined;
        ruleRefusals?: number | undefined;
        conflictedAtMs?: number | undefined;
        restarts?: {
            count: number;
            base: string;
            files: readonly string[];
        } | undefined;
    }[];
    attempts: {
        nonce: string;
        gate: string;
        key: string;
        state: "pending" | "green" | "red" | "incomplete" | "dropped" | "forgiven";
        cases: readonly {
            id: string;
            message?: string | undefined;
            job?: string | undefined;
            step?: string | undefined;
        }[];
        flaky: readonly string[];
        base: string;
        commit: string;
        tree: string;
        members: readonly string[];
        requestedAtMs: number;
        parentKey?: string | undefined;
        jobs?: {
            passed: readonly {
                job: string;
                ms: number;
            }[];
            failed: readonly {
                job: string;
                tests: readonly string[];
                atMs: number;
                step?: string | undefined;
                signature?: string | undefined;
                isFromLog?: boolean | undefined;
            }[];
        } | undefined;
        quarantined?: readonly string[] | undefined;
        hints?: readonly {
            code: "unmarked-retries" | "untied-artifact" | "may-fail-artifact" | "optional-artifact" | "timeout" | "default-timeout" | "wait-limit" | "check-skipped" | "ci-silent";
            detail: string;
        }[] | undefined;
        failedJobs?: readonly {
            id: string;
            message?: string | undefined;
            job?: string | undefined;
            step?: string | undefined;
        }[] | undefined;
        ran?: {
            passed: readonly string[];
            missed: readonly string[];
            isWhole: boolean;
        } | undefined;
        tests?: {
            executed: number;
            failed: number;
            skipped: number;
        } | undefined;
        exitCode?: number | undefined;
        isShared?: boolean | undefined;
        gap?: {
            code: "timeout" | "not-started" | "cancelled" | "no-steps" | "job-missing" | "job-skipped" | "record-missing" | "record-damaged" | "record-empty" | "test-missing" | "wrong-content" | "could-not-measure";
            detail?: string | undefined;
        } | undefined;
        parent?: string | undefined;
        isControl?: boolean | undefined;
        revertOf?: string | undefined;
        failedAtMs?: number | undefined;
        endedAtMs?: number | undefined;
        limitMs?: number | undefined;
        waitedMs?: number | undefined;
        waitsFor?: "runner" | "approval" | "turn" | undefined;
        unreadableAtMs?: number | undefined;
        isUngrouped?: boolean | undefined;
        ref?: string | undefined;
        run?: {
            id: string;
            attempt: number;
            url: string;
            parts?: readonly {
                id: string;
                attempt: number;
            }[] | undefined;
        } | undefined;
        owesCancel?: boolean | undefined;
        borrowed?: boolean | undefined;
        minutes?: number | undefined;
    }[];
    lostRuns: Record<string, number>;
    flakes: {
        id: string;
        gate: string;
        count: number;
        lastAtMs: number;
        runs: readonly string[];
    }[];
    landed: {
        id: string;
        head: string;
        request: string;
        title: string;
        commit: string;
        askedAtMs: number;
        atMs: number;
        flaky: readonly string[];
        reused: boolean;
        onto?: string | undefined;
        quarantined?: readonly string[] | undefined;
        fewerTests?: {
            gate: string;
            from: number;
            to: number;
        } | undefined;
    }[];
    events: {
        atMs: number;
        type: "cancelled" | "base-red" | "frozen" | "queued" | "held" | "landed" | "started" | "finished" | "flake" | "reseated" | "ejected" | "left" | "after-land" | "state-rebuilt";
        id?: string | undefined;
        prefix?: readonly string[] | undefined;
        gate?: string | undefined;
        outcome?: string | undefined;
        reason?: {
            code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
            detail?: string | undefined;
            ids?: readonly string[] | undefined;
            files?: readonly string[] | undefined;
            commands?: readonly string[] | undefined;
            commit?: string | undefined;
            url?: string | undefined;
            needsRebase?: boolean | undefined;
        } | undefined;
        cases?: readonly string[] | undefined;
        flaky?: readonly string[] | undefined;
        fewerTests?: {
            gate: string;
            from: number;
            to: number;
        } | undefined;
        story?: {
            runs: readonly {
                gate: string;
                url?: string | undefined;
            }[];
            failures: readonly {
                gate: string;
                cases: readonly string[];
                url?: string | undefined;
            }[];
            passed: readonly string[];
        } | undefined;
        quarantined?: readonly string[] | undefined;
        hints?: readonly {
            code: "unmarked-retries" | "untied-artifact" | "may-fail-artifact" | "optional-artifact" | "timeout" | "default-timeout" | "wait-limit" | "check-skipped" | "ci-silent";
            detail: string;
        }[] | undefined;
        commit?: string | undefined;
        url?: string | undefined;
        detail?: string | undefined;
    }[];
    outbox: {
        atMs: number;
        type: "cancelled" | "base-red" | "frozen" | "queued" | "held" | "landed" | "started" | "finished" | "flake" | "reseated" | "ejected" | "left" | "after-land" | "state-rebuilt";
        id?: string | undefined;
        prefix?: readonly string[] | undefined;
        gate?: string | undefined;
        outcome?: string | undefined;
        reason?: {
            code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
            detail?: string | undefined;
            ids?: readonly string[] | undefined;
            files?: readonly string[] | undefined;
            commands?: readonly string[] | undefined;
            commit?: string | undefined;
            url?: string | undefined;
            needsRebase?: boolean | undefined;
        } | undefined;
        cases?: readonly string[] | undefined;
        flaky?: readonly string[] | undefined;
        fewerTests?: {
            gate: string;
            from: number;
            to: number;
        } | undefined;
        story?: {
            runs: readonly {
                gate: string;
                url?: string | undefined;
            }[];
            failures: readonly {
                gate: string;
                cases: readonly string[];
                url?: string | undefined;
            }[];
            passed: readonly string[];
        } | undefined;
        quarantined?: readonly string[] | undefined;
        hints?: readonly {
            code: "unmarked-retries" | "untied-artifact" | "may-fail-artifact" | "optional-artifact" | "timeout" | "default-timeout" | "wait-limit" | "check-skipped" | "ci-silent";
            detail: string;
        }[] | undefined;
        commit?: string | undefined;
        url?: string | undefined;
        detail?: string | undefined;
    }[];
    outcomes: {
        entries: string;
        runs: string;
    };
    minutes: Record<string, number>;
    board: {
        line: readonly {
            id: string;
            head: string;
            title: string;
            phase: "suspect" | "waiting" | "queued" | "testing" | "held" | "ready";
            gates: readonly {
                name: string;
                state: "green" | "red" | "incomplete" | "unaffected" | "waiting" | "running" | "rerunning";
                cases: readonly string[];
                url?: string | undefined;
                failure?: {
                    cause: "base" | "own" | "shared" | "ahead" | "outage";
                    ids: readonly string[];
                    jobs: readonly {
                        job: string;
                        tests: readonly string[];
                        step?: string | undefined;
                        isFromLog?: boolean | undefined;
                    }[];
                    url?: string | undefined;
                } | undefined;
                batch?: {
                    id: string;
                    isGreen: boolean;
                    url?: string | undefined;
                } | undefined;
            }[];
            edits: readonly string[];
            url?: string | undefined;
            slot?: number | undefined;
            reason?: {
                code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
                detail?: string | undefined;
                ids?: readonly string[] | undefined;
                files?: readonly string[] | undefined;
                commands?: readonly string[] | undefined;
                commit?: string | undefined;
                url?: string | undefined;
                needsRebase?: boolean | undefined;
            } | undefined;
            isFixer?: boolean | undefined;
            remarks?: readonly ({
                kind: "after";
                ids: readonly string[];
            } | {
                kind: "excused";
                fixer: string;
                checks: readonly string[];
            } | {
                kind: "tests";
                gate: string;
                flaky: readonly string[];
                quarantined: readonly string[];
            } | {
                kind: "hint";
                gate: string;
                hint: {
                    code: "unmarked-retries" | "untied-artifact" | "may-fail-artifact" | "optional-artifact" | "timeout" | "default-timeout" | "wait-limit" | "check-skipped" | "ci-silent";
                    detail: string;
                };
            } | {
                kind: "run-waits";
                gate: string;
                waitsFor: "runner" | "approval" | "turn";
            } | {
                kind: "base-moving";
                files: readonly string[];
            } | {
                kind: "moved";
                why: "unstable" | "unattributed" | "fixer" | "failed-fix" | "suspect" | "cleared" | "dependant";
                behind?: string | undefined;
            } | {
                kind: "passes";
                ids: readonly string[];
            } | {
                kind: "up-to-date";
            } | {
                kind: "version";
                version: string;
            } | {
                kind: "upstream";
                name: string;
                commit: string;
                pin?: string | undefined;
            } | {
                kind: "preview";
                commits: readonly string[];
                gates: readonly {
                    name: string;
                    state: "green" | "red" | "incomplete" | "unaffected" | "waiting" | "running" | "rerunning";
                    cases: readonly string[];
                    url?: string | undefined;
                    failure?: {
                        cause: "base" | "own" | "shared" | "ahead" | "outage";
                        ids: readonly string[];
                        jobs: readonly {
                            job: string;
                            tests: readonly string[];
                            step?: string | undefined;
                            isFromLog?: boolean | undefined;
                        }[];
                        url?: string | undefined;
                    } | undefined;
                    batch?: {
                        id: string;
                        isGreen: boolean;
                        url?: string | undefined;
                    } | undefined;
                }[];
            })[] | undefined;
            dueAtMs?: number | undefined;
        }[];
        waiting: readonly {
            id: string;
            head: string;
            title: string;
            phase: "suspect" | "waiting" | "queued" | "testing" | "held" | "ready";
            gates: readonly {
                name: string;
                state: "green" | "red" | "incomplete" | "unaffected" | "waiting" | "running" | "rerunning";
                cases: readonly string[];
                url?: string | undefined;
                failure?: {
                    cause: "base" | "own" | "shared" | "ahead" | "outage";
                    ids: readonly string[];
                    jobs: readonly {
                        job: string;
                        tests: readonly string[];
                        step?: string | undefined;
                        isFromLog?: boolean | undefined;
                    }[];
                    url?: string | undefined;
                } | undefined;
                batch?: {
                    id: string;
                    isGreen: boolean;
                    url?: string | undefined;
                } | undefined;
            }[];
            edits: readonly string[];
            url?: string | undefined;
            slot?: number | undefined;
            reason?: {
                code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
                detail?: string | undefined;
                ids?: readonly string[] | undefined;
                files?: readonly string[] | undefined;
                commands?: readonly string[] | undefined;
                commit?: string | undefined;
                url?: string | undefined;
                needsRebase?: boolean | undefined;
            } | undefined;
            isFixer?: boolean | undefined;
            remarks?: readonly ({
                kind: "after";
                ids: readonly string[];
            } | {
                kind: "excused";
                fixer: string;
                checks: readonly string[];
            } | {
                kind: "tests";
                gate: string;
                flaky: readonly string[];
                quarantined: readonly string[];
            } | {
                kind: "hint";
                gate: string;
                hint: {
                    code: "unmarked-retries" | "untied-artifact" | "may-fail-artifact" | "optional-artifact" | "timeout" | "default-timeout" | "wait-limit" | "check-skipped" | "ci-silent";
                    detail: string;
                };
            } | {
                kind: "run-waits";
                gate: string;
                waitsFor: "runner" | "approval" | "turn";
            } | {
                kind: "base-moving";
                files: readonly string[];
            } | {
                kind: "moved";
                why: "unstable" | "unattributed" | "fixer" | "failed-fix" | "suspect" | "cleared" | "dependant";
                behind?: string | undefined;
            } | {
                kind: "passes";
                ids: readonly string[];
            } | {
                kind: "up-to-date";
            } | {
                kind: "version";
                version: string;
            } | {
                kind: "upstream";
                name: string;
                commit: string;
                pin?: string | undefined;
            } | {
                kind: "preview";
                commits: readonly string[];
                gates: readonly {
                    name: string;
                    state: "green" | "red" | "incomplete" | "unaffected" | "waiting" | "running" | "rerunning";
                    cases: readonly string[];
                    url?: string | undefined;
                    failure?: {
                        cause: "base" | "own" | "shared" | "ahead" | "outage";
                        ids: readonly string[];
                        jobs: readonly {
                            job: string;
                            tests: readonly string[];
                            step?: string | undefined;
                            isFromLog?: boolean | undefined;
                        }[];
                        url?: string | undefined;
                    } | undefined;
                    batch?: {
                        id: string;
                        isGreen: boolean;
                        url?: string | undefined;
                    } | undefined;
                }[];
            })[] | undefined;
            dueAtMs?: number | undefined;
        }[];
        hold?: {
            code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
            detail?: string | undefined;
            ids?: readonly string[] | undefined;
            files?: readonly string[] | undefined;
            commands?: readonly string[] | undefined;
            commit?: string | undefined;
            url?: string | undefined;
            needsRebase?: boolean | undefined;
        } | undefined;
        stopsFixers?: boolean | undefined;
        recentEjections?: readonly {
            id: string;
            title: string;
            atMs: number;
            reason: {
                code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
                detail?: string | undefined;
                ids?: readonly string[] | undefined;
                files?: readonly string[] | undefined;
                commands?: readonly string[] | undefined;
                commit?: string | undefined;
                url?: string | undefined;
                needsRebase?: boolean | undefined;
            };
            cases: readonly string[];
            url?: string | undefined;
        }[] | undefined;
    };
    experience?: readonly {
        runs: number;
        flakes: Record<string, number>;
        firstFlakes: number;
        reruns: number;
        recurrences: number;
        culprits: number;
        unnamedCulprits: number;
        jobs: readonly {
            job: string;
            ms: number;
        }[];
        gate: string;
        runMs?: number | undefined;
    }[] | undefined;
};
type Checkpoint = {
    pendingMerges: {
        title: string;
        flaky: readonly string[];
        id: string;
        head: string;
        request: string;
        askedAtMs: number;
        reused: boolean;
        tree: string;
        endsSpan: boolean;
        base: string;
        requestedAtMs: number;
        quarantined?: readonly string[] | undefined;
        onto?: string | undefined;
        fewerTests?: {
            gate: string;
            from: number;
            to: number;
        } | undefined;
        followers?: readonly string[] | undefined;
    }[];
    pendingDispatches: readonly string[];
    gateBase: boolean;
    idle: boolean;
    tick: {
        ready: boolean;
        reasons: readonly ("commands-left" | "requests-unchecked" | "new-activity" | "base-moved" | "run-ended" | "run-failing" | "job-passed" | "run-lost" | "runs-pending" | "line-changed" | "hold-ending" | "landed" | "landing-called-off" | "landing-raced" | "landing-unconfirmed" | "notices-left" | "quota-low" | "step-failed" | "job-ending" | "upgraded")[];
        retryOwed: boolean;
        waits: boolean;
        events: number;
    };
    landing?: {
        base: string;
        entries: {
            title: string;
            flaky: readonly string[];
            id: string;
            head: string;
            request: string;
            askedAtMs: number;
            reused: boolean;
            tree: string;
            endsSpan: boolean;
            quarantined?: readonly string[] | undefined;
            onto?: string | undefined;
            fewerTests?: {
                gate: string;
                from: number;
                to: number;
            } | undefined;
        }[];
    } | undefined;
    owedRetractions?: {
        id: string;
        head: string;
    }[] | undefined;
    freeze?: {
        reason: {
            code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
            detail?: string | undefined;
            ids?: readonly string[] | undefined;
            files?: readonly string[] | undefined;
            commands?: readonly string[] | undefined;
            commit?: string | undefined;
            url?: string | undefined;
            needsRebase?: boolean | undefined;
        };
        handle?: string | undefined;
    } | undefined;
    partialSpan?: {
        landed: readonly string[];
        missing: readonly string[];
    } | undefined;
    cursor?: {
        sinceMs: number;
        seen: readonly string[];
        page?: number | undefined;
        failed?: readonly string[] | undefined;
    } | undefined;
};
type Landed = {
    id: string;
    head: string;
    request: string;
    title: string;
    commit: string;
    askedAtMs: number;
    atMs: number;
    flaky: readonly string[];
    reused: boolean;
    onto?: string | undefined;
    quarantined?: readonly string[] | undefined;
    fewerTests?: {
        gate: string;
        from: number;
        to: number;
    } | undefined;
};
type PartialSpan = NonNullable<Checkpoint['partialSpan']>;
type Cursor = NonNullable<Checkpoint['cursor']>;
type TickReason = (typeof TICK_REASONS)[number];
type TrainEvent = {
    atMs: number;
    type: "cancelled" | "base-red" | "frozen" | "queued" | "held" | "landed" | "started" | "finished" | "flake" | "reseated" | "ejected" | "left" | "after-land" | "state-rebuilt";
    id?: string | undefined;
    prefix?: readonly string[] | undefined;
    gate?: string | undefined;
    outcome?: string | undefined;
    reason?: {
        code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
        detail?: string | undefined;
        ids?: readonly string[] | undefined;
        files?: readonly string[] | undefined;
        commands?: readonly string[] | undefined;
        commit?: string | undefined;
        url?: string | undefined;
        needsRebase?: boolean | undefined;
    } | undefined;
    cases?: readonly string[] | undefined;
    flaky?: readonly string[] | undefined;
    fewerTests?: {
        gate: string;
        from: number;
        to: number;
    } | undefined;
    story?: {
        runs: readonly {
            gate: string;
            url?: string | undefined;
        }[];
        failures: readonly {
            gate: string;
            cases: readonly string[];
            url?: string | undefined;
        }[];
        passed: readonly string[];
    } | undefined;
    quarantined?: readonly string[] | undefined;
    hints?: readonly {
        code: "unmarked-retries" | "untied-artifact" | "may-fail-artifact" | "optional-artifact" | "timeout" | "default-timeout" | "wait-limit" | "check-skipped" | "ci-silent";
        detail: string;
    }[] | undefined;
    commit?: string | undefined;
    url?: string | undefined;
    detail?: string | undefined;
};

/** All that a train remembers. Only steps change it, in place, and a store saves it. */
interface State extends Document {
    checkpoint: Checkpoint;
}
type DeepReadonly<T> = T extends object ? {
    readonly [K in keyof T]: DeepReadonly<T[K]>;
} : T;
/** The state as everything but a step sees it. */
type ReadonlyState = DeepReadonly<State>;

/**
 * What the train has learned of each gate from its own runs: how long its jobs take, and how it flakes. Content that has
 * landed is taken to be sound, so every failure on it was a flake. Only the planner reads this.
 */

type Experience = readonly {
    runs: number;
    flakes: Record<string, number>;
    firstFlakes: number;
    reruns: number;
    recurrences: number;
    culprits: number;
    unnamedCulprits: number;
    jobs: readonly {
        job: string;
        ms: number;
    }[];
    gate: string;
    runMs?: number | undefined;
}[];

/** The reasons for which an entry waits, is held or leaves. */

declare const REASON_CODES: readonly ["not-a-writer", "fork-not-allowed", "fork-needs-sha", "head-changed", "retargeted", "base-rewritten", "stack-broken", "no-request", "no-train", "no-policy", "auto-add-lapsed", "withdrawn", "closed", "already-landed", "dependency-cycle", "dependency-unknown", "dependencies-changed", "upstream-undeclared", "unchecked", "backlog", "head-undated", "head-missing", "draft", "blocked-by-label", "review-required", "changes-requested", "checks-pending", "checks-failed", "checks-missing", "conversation-open", "commits-unsigned", "rule-unmet", "rule-forbids", "rule-up-to-date", "rebase-waiting", "auto-merge", "contains-other", "dependency-waiting", "dependency-left", "dependency-closed", "dependency-astray", "upstream-waiting", "upstream-unreadable", "upstream-wrong-base", "needs-go-ahead", "native-stack", "asked-too-often", "conflict-ahead", "policy-invalid", "gate-changed", "unreadable", "unbuildable", "push-refused", "prefix-refused", "draft-refused", "token-starts-no-ci", "ci-silent", "check-skipped", "merge-delayed", "left-out-of-batch", "needs-restack", "needs-pin", "restack-waiting", "head-moving", "stamp-failed", "pin-failed", "declined", "uncommitted-changes", "landing-refused", "entry-budget", "test-undecided", "base-red", "base-incomplete", "day-budget", "rate-limit", "frozen", "freeze-window", "tree-mismatch", "conflict", "empty", "culprit", "unstable", "incomplete", "merge-refused"];
type ReasonCode = (typeof REASON_CODES)[number];
/** Why something waits, is held or left. The code is stable; src/messages has the wording. */
type Reason = {
    code: "incomplete" | "check-skipped" | "ci-silent" | "empty" | "unreadable" | "not-a-writer" | "fork-not-allowed" | "fork-needs-sha" | "head-changed" | "retargeted" | "base-rewritten" | "stack-broken" | "no-request" | "no-train" | "no-policy" | "auto-add-lapsed" | "withdrawn" | "closed" | "already-landed" | "dependency-cycle" | "dependency-unknown" | "dependencies-changed" | "upstream-undeclared" | "unchecked" | "backlog" | "head-undated" | "head-missing" | "draft" | "blocked-by-label" | "review-required" | "changes-requested" | "checks-pending" | "checks-failed" | "checks-missing" | "conversation-open" | "commits-unsigned" | "rule-unmet" | "rule-forbids" | "rule-up-to-date" | "rebase-waiting" | "auto-merge" | "contains-other" | "dependency-waiting" | "dependency-left" | "dependency-closed" | "dependency-astray" | "upstream-waiting" | "upstream-unreadable" | "upstream-wrong-base" | "needs-go-ahead" | "native-stack" | "asked-too-often" | "conflict-ahead" | "policy-invalid" | "gate-changed" | "unbuildable" | "push-refused" | "prefix-refused" | "draft-refused" | "token-starts-no-ci" | "merge-delayed" | "left-out-of-batch" | "needs-restack" | "needs-pin" | "restack-waiting" | "head-moving" | "stamp-failed" | "pin-failed" | "declined" | "uncommitted-changes" | "landing-refused" | "entry-budget" | "test-undecided" | "base-red" | "base-incomplete" | "day-budget" | "rate-limit" | "frozen" | "freeze-window" | "tree-mismatch" | "conflict" | "culprit" | "unstable" | "merge-refused";
    detail?: string | undefined;
    ids?: readonly string[] | undefined;
    files?: readonly string[] | undefined;
    commands?: readonly string[] | undefined;
    commit?: string | undefined;
    url?: string | undefined;
    needsRebase?: boolean | undefined;
};

/** The codes that describe a run: why it proves nothing, what may put it right, and what it waits for. */

type RunWait = "runner" | "approval" | "turn";

/**
 * The types that the decisions share. docs/glossary.md explains the words. What is also stored is declared by its
 * schema alone, so that no field can be dropped on saving.
 */

/** Who asked for a change to land, and how. */
interface Request {
    /** Unique to one act of asking. */
    id: string;
    by: string;
    /** Decides the place in line. */
    atMs: number;
    /** The place among the changes that were asked for together. */
    order: number;
    /** Equal for changes that were listed together, which keep their order. By default, those with one `id` are. */
    list?: string;
    priority: boolean;
    /** When priority was asked for, if that was after `atMs`. */
    priorityAtMs?: number;
    fixesBase: boolean;
}
/** A pull request of another repository that a change depends on. */
interface Upstream {
    /** `owner/name`, in lower case. */
    repository: string;
    number: number;
    merged: boolean;
    /** The commit as which it was merged, or until then its head. */
    commit: string;
    fork: boolean;
}
/** A change in the train, pinned to one head commit. */
interface Entry {
    /** A pull request's number, or a local branch's name. */
    id: string;
    head: string;
    title: string;
    url?: string;
    /** The message of the commit that merges or squashes it. */
    message: string;
    request: Request;
    /** The entries that must be ahead of it. */
    after: string[];
    /** Its commits that reach the base as part of another change, perhaps squashed. They are not applied again. */
    alreadyApplied: string[];
    upstreams?: Upstream[];
    /** Its own required checks that are waived because they fail only as the base does, and the fixer that it must follow. */
    waiver?: {
        fixer: string;
        checks: string[];
    };
    /** The bot that opened it, if the request would also cover a rebase by that bot. */
    rebasedBy?: string;
    /** The host merges it only while it contains the tip of the base. */
    mustBeUpToDate?: boolean;
}
/** Entries in slot order. */
type Chain = Entry[];
/** A gate's definition and the fingerprint of what it reads. Evidence belongs to a key. */
type EvidenceKey = string;
/** The base plus some entries, built. Prefixes form a tree whose root is the base alone. */
interface Prefix {
    /** The ids of the entries, joined. The base's is empty. */
    id: string;
    entries: Chain;
    /** The id of the prefix without the last entry. */
    parent?: string;
    commit: string;
    tree: string;
    /** By gate name. */
    keys: Record<string, EvidenceKey>;
    /** The policy and workflow files that the last entry changes. */
    edits: string[];
    /** The version that the last entry is stamped with. */
    version?: string;
    /** The nonces of the green attempts on its keys that cannot land it, because their diff lacked some of its changes. */
    unfit?: readonly string[];
    /** The ids of the tests that fail ahead of the last entry, and that it removes. */
    removes?: readonly string[];
}
/** An entry that cannot be put on top of a prefix. */
interface Conflict {
    entry: Entry;
    onto: string;
    reason: Reason;
}
/** One execution of a gate on some content. Attempts are stored; verdicts are derived from them. */
type Attempt = {
    nonce: string;
    gate: string;
    key: string;
    state: "pending" | "green" | "red" | "incomplete" | "dropped" | "forgiven";
    cases: readonly {
        id: string;
        message?: string | undefined;
        job?: string | undefined;
        step?: string | undefined;
    }[];
    flaky: readonly string[];
    base: string;
    commit: string;
    tree: string;
    members: readonly string[];
    requestedAtMs: number;
    parentKey?: string | undefined;
    jobs?: {
        passed: readonly {
            job: string;
            ms: number;
        }[];
        failed: readonly {
            job: string;
            tests: readonly string[];
            atMs: number;
            step?: string | undefined;
            signature?: string | undefined;
            isFromLog?: boolean | undefined;
        }[];
    } | undefined;
    quarantined?: readonly string[] | undefined;
    hints?: readonly {
        code: "unmarked-retries" | "untied-artifact" | "may-fail-artifact" | "optional-artifact" | "timeout" | "default-timeout" | "wait-limit" | "check-skipped" | "ci-silent";
        detail: string;
    }[] | undefined;
    failedJobs?: readonly {
        id: string;
        message?: string | undefined;
        job?: string | undefined;
        step?: string | undefined;
    }[] | undefined;
    ran?: {
        passed: readonly string[];
        missed: readonly string[];
        isWhole: boolean;
    } | undefined;
    tests?: {
        executed: number;
        failed: number;
        skipped: number;
    } | undefined;
    exitCode?: number | undefined;
    isShared?: boolean | undefined;
    gap?: {
        code: "timeout" | "not-started" | "cancelled" | "no-steps" | "job-missing" | "job-skipped" | "record-missing" | "record-damaged" | "record-empty" | "test-missing" | "wrong-content" | "could-not-measure";
        detail?: string | undefined;
    } | undefined;
    parent?: string | undefined;
    isControl?: boolean | undefined;
    revertOf?: string | undefined;
    failedAtMs?: number | undefined;
    endedAtMs?: number | undefined;
    limitMs?: number | undefined;
    waitedMs?: number | undefined;
    waitsFor?: "runner" | "approval" | "turn" | undefined;
    unreadableAtMs?: number | undefined;
    isUngrouped?: boolean | undefined;
    ref?: string | undefined;
    run?: {
        id: string;
        attempt: number;
        url: string;
        parts?: readonly {
            id: string;
            attempt: number;
        }[] | undefined;
    } | undefined;
    owesCancel?: boolean | undefined;
    borrowed?: boolean | undefined;
    minutes?: number | undefined;
};
type FailedCase = Attempt['cases'][number];
type IncompleteReason = NonNullable<Attempt['gap']>;
/** A gate's run, as its host names it. */
type Run = NonNullable<Attempt['run']>;
/** What a finished run says. */
interface Evidence extends Pick<Attempt, 'cases' | 'flaky' | 'quarantined' | 'hints' | 'gap' | 'failedJobs' | 'ran'> {
    state: 'green' | 'red' | 'incomplete';
}
/**
 * A move within the line that blame gave an entry. Each kind happens once for a request, so reordering ends. Only
 * `failed-fix` can happen again, after another run, and `suspect`, whenever that lets more entries land.
 * `cleared` can follow each `suspect` once, and a `dependant` moves with either.
 */
type Reorder = {
    why: "unstable" | "unattributed" | "fixer" | "failed-fix" | "suspect" | "cleared" | "dependant";
    atMs: number;
    behind?: string | undefined;
};
/** All that the decisions know of the past. */
interface History {
    /** Oldest first. */
    attempts: readonly Attempt[];
    flakyCases: ReadonlySet<string>;
    /** By entry id. */
    reorders: ReadonlyMap<string, readonly Reorder[]>;
    /** Counts of the latest outcomes. This and the rest are for planning only. */
    recent?: {
        landed: number;
        ejected: number;
        greenRuns?: number;
        flakyRuns?: number;
    };
    /** The entries that have landed lately, each as `formatEntryRef` gives it. */
    landed?: ReadonlySet<string>;
    experience?: Experience;
}
type EjectionReason = 'culprit' | 'unstable' | 'incomplete';
/** What an ejection rests on: the entry's failures, and a green run without it. */
interface Proof {
    failures: Attempt[];
    control: Attempt;
    cases: readonly FailedCase[];
    /** No run without the entry executed any of the cases, so only the control's green jobs speak for the rest. */
    isUnconfirmed?: boolean;
}
/** A test that fails for two unrelated entries, and that no run without them has executed. */
interface UndecidedTest {
    test: string;
    /** The id of the other entry. */
    other: string;
}
/** What the evidence says of the last entry of a prefix, on one gate. */
type Verdict = {
    kind: 'untested';
} | {
    kind: 'pending';
    failing: boolean;
} | {
    kind: 'green';
    by: Attempt;
}
/** The entry does not change what the gate reads, so the parent's verdict is its own. */
 | {
    kind: 'unaffected';
}
/** It failed as the prefix before it did. With `mayRerun`, a rerun is allowed though blame does not need one. */
 | {
    kind: 'inherited';
    rerun: boolean;
    control: boolean;
    mayRerun?: boolean;
}
/**
 * It failed, and nothing is proved yet. `failures` is empty when an outage excused them all. With `revert`, the
 * control is to be run as a revert.
 */
 | {
    kind: 'suspect';
    failures: Attempt[];
    rerun: boolean;
    control: boolean;
    revert?: boolean;
} | {
    kind: 'reorder';
    why: Reorder['why'];
    behind?: string;
}
/** Its fault is proved. `final` once the entries ahead are green, since one that leaves may take the failure with it. */
 | {
    kind: 'at-fault';
    reason: EjectionReason;
    proof: Proof;
    final: boolean;
    isFixer?: boolean;
    undecided?: UndecidedTest;
}
/** Only for the base: it keeps failing, and is tried again at `retryAtMs`. */
 | {
    kind: 'broken';
    last: Attempt;
    retryAtMs: number;
    rerun: boolean;
};
/** The verdict on one prefix by one gate. */
interface GateVerdict {
    prefix: Prefix;
    gate: string;
    key: EvidenceKey;
    verdict: Verdict;
}
/** A change that is kept out of the line, or put out of the train. */
interface Exclusion {
    entry: Entry;
    reason: Reason;
}

/** Decides which requests take a slot in the line, which wait outside it, and which are refused. */

/** A change that someone has asked to land, with the facts that decide whether it may. */
interface Candidate extends Entry {
    /** `bot` is one that the policy names. */
    askedBy: 'writer' | 'bot' | 'other';
    /**
     * How the head relates to the request. `named`: the request names it. `older`: the host dates it before the request.
     * `writer-push`: it is newer, and only writers have pushed since. `changed`: it is newer or other than the one named.
     * `backlog`: it is too far from its turn to be checked. `unreadable`: the host will not show the request, and `blocker` says why.
     */
    headStatus: 'named' | 'older' | 'writer-push' | 'changed' | 'undated' | 'unchecked' | 'backlog' | 'unreadable';
    fork: boolean;
    /** How often this head has been ejected. */
    ejections: number;
    /** Open changes whose unlanded commits are inside this one. */
    contains: string[];
    /** Why the host's adapter has already found the request invalid. */
    rejection?: Reason;
    /** Why it cannot land yet: a draft, a missing review, a hold. */
    blocker?: Reason;
    reorders: readonly Reorder[];
    /** It has lost its place, and stands in line as if it had been asked for at this time. */
    returnedAtMs?: number;
}
interface Admission {
    line: Chain;
    waiting: Exclusion[];
    /** Invalid requests. They end, and must be made again. */
    refused: Exclusion[];
}
/** Decides who is in the line, and in what order. */
declare function admit(candidates: readonly Candidate[], policy: Policy): Admission;

/** Finds which open changes contain the commits of others, so that no change lands someone else's work. */
/** Commits that are not on the base, each with its parents. */
type Graph = ReadonlyMap<string, readonly string[]>;
interface Change {
    id: string;
    head: string;
}
interface OpenChange extends Change {
    /** The changes that it is stacked on, or depends on. */
    after?: readonly string[];
}

interface ReportCase {
    id: string;
    /** `quarantined`: it failed, and the gate excuses that. No report says so itself. */
    status: 'passed' | 'failed' | 'skipped' | 'flaky' | 'quarantined';
    message?: string;
}
interface ReportResult {
    file: string;
    verdict: 'green' | 'red' | 'empty' | 'unreadable';
    cases: readonly ReportCase[];
    problem?: string;
    /** Why a red report may lack tests. */
    stoppedEarly?: string;
    /** The artifact that held it. */
    artifact?: string;
    /** The jobs of which one ran its tests. Absent if it could be any. */
    jobs?: readonly string[];
}

interface JobResult {
    name: string;
    /** The host's id, by which its log can be had. */
    id?: number;
    startedAtMs?: number;
    endedAtMs?: number;
    /** `aborted`: cancelled, timed out, or failed without running a step. */
    outcome: 'success' | 'failure' | 'skipped' | 'aborted';
    failedStep?: string;
    /** When that step began. */
    failedStepAtMs?: number;
    /** What the log of a failed job says. A pull request writes its own log, so no verdict may rest on this. */
    log?: {
        tests: readonly string[];
        signature?: string;
    };
    /** Why it was aborted. */
    gap?: IncompleteReason['code'];
    /** A job that it needs failed too, which fails a summary job. */
    followsFailure?: boolean;
    /** For a skipped job of a gate that compares skips: whether it is skipped on the entries' own heads too. */
    skip?: 'usual' | 'unusual';
    steps?: {
        name: string;
        outcome: 'success' | 'skipped';
    }[];
}
/** What it takes to read a job's log, and what was read there. */
type LoggedJob = Pick<JobResult, 'id' | 'failedStepAtMs' | 'log'>;
/** Patterns for the names of the jobs and steps that run only after a failure or a cache miss. */
interface FailureHandlers {
    jobs: string[];
    steps: {
        job: string;
        step: string;
    }[];
}
/** A run that consists of jobs. */
interface JobsObservation {
    kind: 'jobs';
    jobs: JobResult[];
    /** Without those of `may-fail` jobs. */
    reports: ReportResult[];
    artifacts?: {
        /** The gate's patterns that must each hold an executed test: all but those for `may-fail` jobs. */
        required: string[];
        /** The artifacts that were not read, since `may-fail` jobs uploaded them. */
        leftOut: string[];
    };
    failureHandlers?: FailureHandlers;
    /** A reason to doubt the run that only the host can see. A failed job or test still makes the run red. */
    gap?: IncompleteReason;
}
/** The jobs that have ended in a run that goes on, with the reports of those that failed. */
interface JobsSoFar extends JobsObservation {
    /** The run's end may give these failures other names, or show that the run cannot be used. */
    isProvisional?: boolean;
}
/** What a host has seen of a run that goes on: all that has ended, or only some jobs that have passed. */
type SoFar = {
    ended: JobsSoFar;
} | {
    passed: JobResult[];
};
/** What a host saw of a finished run. `evidenceOf` judges it. */
type Observation = JobsObservation
/** A command that ended by itself. */
 | {
    kind: 'exit';
    exitCode: number;
    reports: ReportResult[];
    job?: LoggedJob;
}
/** The run left nothing that can be judged. */
 | {
    kind: 'no-result';
    gap: IncompleteReason;
};
declare function evidenceOf(gate: Gate, observation: Observation): Evidence;

/** The files of a git tree, in memory. A changed copy shares every folder that the change leaves alone. */
interface TreeFile {
    path: string;
    mode: string;
    oid: string;
}
/** A path that differs between two trees. An added file has no `before`, and a deleted one no `after`. */
interface TreeChange {
    path: string;
    before?: TreeFile;
    after?: TreeFile;
}

/**
 * What the steps need from the world, by role. src/github and src/local each implement all of it. Ports return facts,
 * and never change the state.
 */

interface Ports {
    clock: Clock;
    log: Log;
    host: Host;
    repo: Repo;
    store: Store;
    changes: Changes;
    gates: Gates;
    lander: Lander;
    notifier: Notifier;
    /** Absent where there are no pull requests. */
    stacks?: Stacks;
    /** Without it, each step parses anew the files that `packages` and `reach` need. */
    importCache?: ImportCache;
}
interface Clock {
    nowMs(): number;
    sleep(ms: number): Promise<void>;
    /** Twelve hexadecimal digits that have not been given before. */
    nonce(): string;
}
/** Lines may hold untrusted text. The implementation keeps it text. */
interface Log {
    info(line: string): void;
    warn(line: string): void;
    /** What the log calls a change. Without this, an id of digits is shown as a pull request's number. */
    naming?: (id: string) => string;
}
/** What most ports need to know of the tick that calls them. */
interface Context {
    policy: Policy;
    state: ReadonlyState;
    /** The tip of the base. */
    baseCommit: string;
}
/** The place where the train runs. */
interface Host {
    readonly base: string;
    /** Never cached. */
    baseTip(): Promise<string>;
    /** The policy at a commit of the base. Throws with every problem of the policy. */
    policyAt(commit: string): Promise<Policy>;
    /**
     * Finds every problem of the setup, the policy's included, and changes nothing. Without `state` the train is idle,
     * and the check must be cheap.
     */
    check(baseCommit: string, state?: ReadonlyState): Promise<Problem[]>;
    /**
     * What a commit that is not on the base yet would break, given that its own `policy` is valid. `underTest` keeps
     * today's gates from starting on it, and `afterLanding` would stop the train. Absent where neither can happen.
     */
    checkChange?(commit: string, policy: Policy, context: Context): Promise<Record<'underTest' | 'afterLanding', Problem[]>>;
    /** Why the train should do no optional work for now. */
    throttle(): Reason | undefined;
    /** Whether an `after-land` workflow is meant for another base, from whose policy this one's was copied. */
    isForOtherBase?(workflow: string, baseCommit: string): Promise<boolean>;
    dispatchAfterLand(workflow: string): Promise<void>;
    /** Arranges for another tick. False if that is left to someone else. */
    requestTick(reasons: readonly TickReason[]): Promise<boolean>;
}
interface Commit {
    id: string;
    tree: string;
    parents: string[];
}
interface Built {
    commit: string;
    tree: string;
}
type Combined = Built | {
    conflicts: string[];
};
interface FileEdit {
    path: string;
    /** Undefined deletes the file. */
    content: Uint8Array | {
        submodule: string;
    } | undefined;
}
/** Git objects. Nothing here moves a branch. */
interface Repo {
    /** Makes these commits readable, and returns those that cannot be had. */
    fetch(commits: readonly string[]): Promise<string[]>;
    commit(id: string): Promise<Commit>;
    /** Newest first, from `tip` back to just after `stop`. Undefined if `stop` is not among its recent first parents. */
    firstParents(tip: string, stop: string): Promise<Commit[] | undefined>;
    /** The commits that lead to `heads` and are not on `base`. */
    graph(base: string, heads: readonly string[]): Promise<Graph>;
    readFile(commit: string, path: string): Promise<Uint8Array | undefined>;
    files(tree: string): Promise<TreeFile[]>;
    changedFiles(from: string, to: string, folder?: string): Promise<string[]>;
    /** As `changedFiles`, with both versions of each file. */
    diff(from: string, to: string): Promise<TreeChange[]>;
    /** Reads these blobs in bulk, in any order. One that is larger than `bytesMax` comes without its content. */
    readBlobs(oids: readonly string[], bytesMax: number): AsyncIterable<{
        oid: string;
        content?: Uint8Array;
    }>;
    /** Readies `combine` for these heads on this base. With `union`, the base's `merge=union` attributes are obeyed. */
    prepare(base: string, heads: readonly string[], options: {
        union: boolean;
    }): Promise<void>;
    /** Puts an entry on top of a commit in the shape of a merge method. Equal arguments give the same commit. */
    combine(onto: string, entry: Entry, method: MergeMethod): Promise<Combined>;
    /** A commit of the train's own, which never lands. Equal arguments give the same commit. */
    commitTree(tree: string, parents: readonly string[], details: {
        message: string;
        atMs: number;
    }): Promise<string>;
    /** A copy of a commit with other files, and perhaps other parents. Equal arguments give the same commit. */
    amend(commit: string, edits: readonly FileEdit[], parents?: readonly string[]): Promise<Built>;
}
/** Keeps what was parsed from blobs. A small part is rewritten often, so that the large one seldom has to be. */
interface ImportCache {
    /** Undefined if the part is lost, which costs only time. */
    read(part: 'main' | 'recent'): Promise<string | undefined>;
    write(part: 'main' | 'recent', text: string): Promise<void>;
}
interface OpenedState {
    state: State;
    /** The stored document was gone, so the state has only what the checkpoint kept. */
    rebuilt: boolean;
}
/** Keeps the state, and lets one tick at a time work on it. */
interface Store {
    /** The checkpoint alone, cheaply. Undefined before the first save. */
    peek(): Promise<Checkpoint | undefined>;
    /** Changes nothing. Throws `busy` while another tick has the train.  */
    open(): Promise<OpenedState>;
    /** Takes the train, before any effect. Throws `busy` if another tick got in first. */
    claim(): Promise<void>;
    /** Saves what has changed. Throws `busy` if another tick has taken the train. */
    save(state: ReadonlyState): Promise<void>;
    /** Saves, and lets the next tick in at once. */
    release(state: ReadonlyState): Promise<void>;
    /** Whether this very tick has released the train already. */
    isReleased(): boolean;
}
/** A candidate as its host sees it. The steps add what git and the state know. */
type RequestedChange = Omit<Candidate, 'contains' | 'alreadyApplied' | 'reorders'> & {
    /** The head that was asked for, if the host may have rebased it since. */
    rebasedFrom?: string;
};
interface ChangeList {
    asked: RequestedChange[];
    /** Every open change for this base, asked for or not, oldest first. */
    open: OpenChange[];
    /** Why changes that the state tracks are asked for no longer. */
    departed: {
        id: string;
        reason: Reason;
    }[];
    /** A freeze that a person can see and lift. */
    freeze?: Reason;
    /** Not even a fixer may pass that freeze. */
    stopsFixers?: boolean;
    /** A change may be able to ride behind a fixer, but no run says what the base fails on. */
    lacksBaseCases?: boolean;
}
interface CommandResults {
    /** How far commands have now been read. */
    cursor: Cursor | undefined;
    /** A writer has ended the freeze. A comment that ends one in the state stays unread until the state has none. */
    unfreeze: boolean;
    /** There were too many for one step. */
    hasMore: boolean;
}
/** The changes that people have asked to land. */
interface Changes {
    /** Whether anything is asked of a train that has been idle. Cheap. */
    hasRequests(checkpoint: DeepReadonly<Checkpoint> | undefined): Promise<boolean>;
    /** Carries out and acknowledges the requests and commands that have arrived. */
    processCommands(context: Context): Promise<CommandResults>;
    read(context: Context): Promise<ChangeList>;
    /** As `read` would be once this run's own request had been recorded. It is for a dry run, which records none. */
    preview(context: Context): Promise<ChangeList>;
    /** Looks afresh, just before a landing. Returns why one of these entries may not land now. */
    confirm(entries: readonly Entry[], context: Context): Promise<{
        id: string;
        reason: Reason;
    } | undefined>;
    /** Returns whether someone has asked for something since the state was saved. Cheap, as it is called repeatedly. */
    pollActivity(context: Context): Promise<boolean>;
}
/** The next execution of a run, which someone other than the train has started. */
interface Rerun {
    run: Run;
    startedAtMs: number;
}
/**
 * `waitedUntilMs` is for a run that the port itself kept waiting. Its timeout, and blame, count from then. `ranMs` is
 * for how long at least one job has been executing, if the host has just looked.
 */
type Progress = {
    kind: 'running';
    run?: Run;
    failedAtMs?: number;
    waitedUntilMs?: number;
    ranMs?: number;
    waitsFor?: RunWait;
    soFar?: SoFar;
} | {
    kind: 'ended';
    run?: Run;
    observation: Observation;
    endedAtMs: number;
    failedAtMs?: number;
    minutes: number;
    stillRunning?: boolean;
    waitedUntilMs?: number;
    /** As `Attempt.isShared`. */
    isShared?: boolean;
    ranMs?: number;
    /** For a rerun: when it began. That is before the train asked for it, if someone else was first. */
    rerunBeganAtMs?: number;
    rerun?: Rerun;
    /** It was cancelled, and no run of another prefix can have done that. */
    isUngrouped?: boolean;
}
/** The run does not exist and never will. It is started again, and counts against nobody. */
 | {
    kind: 'lost';
}
/** The host has put off reading the run, to save its quota. It may have ended, so it cannot be called overdue. */
 | {
    kind: 'unread';
}
/** The run has ended, and the host fails to give its result. */
 | {
    kind: 'unreadable';
};
type Started = 
/** Without a run, the outcome is unknown and `poll` finds it by its nonce. */
{
    kind: 'started';
    run?: Run;
} | {
    kind: 'failed';
    detail: string;
}
/** The host will not take this content, because of an entry's workflow files. */
 | {
    kind: 'forbidden';
    detail: string;
}
/** The host will not take it for some other reason, such as a rule. That says nothing of the content. */
 | {
    kind: 'refused';
    detail: string;
    reason?: Reason;
};
interface ReusableRun {
    run: Run;
    endedAtMs: number;
    observation: Observation;
}
/** Runs the gates. */
interface Gates {
    /** The gates that can run only one prefix at a time. */
    serialGates(context: Context): Promise<Set<string>>;
    /** Warns if the host's quota cannot keep up with the runs that the policy asks for. */
    checkQuota?(context: Context): Promise<Problem[]>;
    /** The branch on which an attempt will run, if the host needs one. */
    refFor(attempt: Readonly<Attempt>, context: Context): string | undefined;
    /** Starts attempts that are saved as pending, in order. One result for each. Those with one `ref` share a start. */
    start(attempts: readonly Readonly<Attempt>[], context: Context): Promise<Started[]>;
    /** Whether `retry` can repeat just the failed part of this attempt's run. */
    canRetry(failed: Readonly<Attempt>, context: Context): boolean;
    /** Starts the execution that `attempt.run` numbers. Returns the run to expect, or undefined if the host refuses. */
    retry(attempt: Readonly<Attempt>, context: Context): Promise<Run | undefined>;
    /** Whether someone has repeated the run of an attempt that had ended. Absent where nobody can. */
    findRerun?(failed: Readonly<Attempt>): Promise<Rerun | undefined>;
    /** A finished run from outside the train that provably tested this prefix with this gate, if the gate allows one. */
    reusePullRun(gate: Gate, prefix: Prefix, context: Context): Promise<ReusableRun | undefined>;
    /** Looks at pending attempts. One result for each. */
    poll(attempts: readonly Readonly<Attempt>[], context: Context): Promise<Progress[]>;
    /** Waits until a poll is worthwhile, for `maxMs` at most. */
    pause(maxMs: number): Promise<void>;
    cancel(attempt: Readonly<Attempt>, context: Context): Promise<void>;
    /** Removes what the train made for any attempt but these. */
    prune(keep: readonly Readonly<Attempt>[], context: Context): Promise<void>;
}
type Merged = {
    kind: 'merged';
    commit: string;
}
/** Nothing happened, and it is worth trying again at once. */
 | {
    kind: 'raced';
}
/** Nothing happened. `reason` becomes the entries' hold. `awaitsStatus`: the train's own status may not count yet. */
 | {
    kind: 'refused';
    reason: Reason;
    awaitsStatus?: boolean;
}
/** It may or may not have happened. */
 | {
    kind: 'unknown';
    detail: string;
};
interface Unmergeable {
    entry: Entry;
    /** The host's word for its state. */
    detail: string;
}
/** Puts entries on the base. */
interface Lander {
    /** `move`: the base is moved to the prefix's commit. `merge`: the host makes its own commit for each entry. */
    mode(policy: Policy): 'move' | 'merge';
    /** The entries that the host does not expect to merge. It may pass them, as `land` does, and if it finds none they stay passed. */
    findUnmergeable?(entries: readonly Entry[]): Promise<Unmergeable[]>;
    /** Lands `entries`, which take the base from `from` to the content of `prefix`. In `merge` mode there is one. */
    land(entries: readonly Entry[], prefix: Prefix, from: string, context: Context): Promise<Merged>;
    /** The commit as which the host says that a change was merged. */
    mergedAs(change: Change): Promise<string | undefined>;
    /** Takes back whatever would let a change land, after a landing that did not happen. */
    retract(change: Change): Promise<void>;
    /** Tidies up after a landing: dependent changes, the branch. It may be called again. */
    finish(landed: Landed, context: Context): Promise<void>;
}
type Moved = {
    kind: 'moved';
}
/** Perhaps nothing happened, and it is worth trying again later. */
 | {
    kind: 'delayed';
    detail: string;
}
/** The train may not push there, so a person has to. */
 | {
    kind: 'refused';
    detail: string;
};
/** What stacks and pins need of a host. */
interface Stacks {
    /** Why the train may not push to the entry's branch, or would leave the entry worse off by it. */
    pushBlocker(entry: Entry): Promise<string | undefined>;
    /** Pushes a commit to the entry's branch under a lease, having noted that its request covers that commit too. */
    moveHead(entry: Entry, to: string, why: 'restack' | 'pin'): Promise<Moved>;
    /** Notes that the entry's request covers the head to which the host has rebased `from`. */
    followHead(entry: Pick<Entry, 'id' | 'head' | 'request'>, from: string): Promise<void>;
    /** Whether the host merges this change in the background, and so may do it long after the request. */
    mergesLate(change: Change): Promise<boolean>;
    /** The heads that this one has replaced under one request. */
    formerHeads(head: string): string[];
    /** Whether a commit of another repository contains `ancestor`. Undefined if the host will not say. */
    upstreamContains(repository: string, commit: string, ancestor: string): Promise<boolean | undefined>;
}
/** An entry's way out of the train, other than by landing. */
interface Removal {
    entry: Entry;
    reason: Reason;
    /** For an ejection by a gate. */
    blame?: {
        gate: string;
        prefix: Prefix;
        proof: Proof;
    };
}
interface Publication {
    board: Board;
    /** The events by which entries landed or left, of which their changes have not been told. */
    outbox: readonly TrainEvent[];
    /** The events of this step. */
    events: readonly TrainEvent[];
}
interface Published {
    /** The ids in the outbox that are dealt with. */
    delivered: readonly string[];
    /** When to show what was left over: at once, or `later` because the host's quota is low. */
    rest?: 'next-tick' | 'later';
}
/** Tells people what the train does. */
interface Notifier {
    /** Ends the entry's request and says why. Once this returns, `read` no longer lists that request. */
    remove(removal: Removal, context: Context): Promise<void>;
    /** Makes a freeze visible. Returns a handle for `isLifted`. */
    freeze(reason: Reason): Promise<string | undefined>;
    isLifted(handle: string): Promise<boolean>;
    /** Tells the changes of a span that was cut short that `gate` fails on the base. It may be called again. */
    reportPartialSpan?(span: PartialSpan, gate: string): Promise<void>;
    /** Shows the train, and tells the changes in the outbox. */
    publish(publication: Publication, context: Context): Promise<Published>;
}

type DashboardData = Pick<ReadonlyState, 'base' | 'board' | 'landed' | 'flakes' | 'minutes'>;

/** What the three steps share while one of them runs: the ports, the state, the policy and the base. */

interface StepOptions {
    dryRun: boolean;
}
/** What a step has to say when it ends. */
interface Outcome {
    status: 'idle' | 'running' | 'held' | 'frozen';
    /** Of this step alone. */
    events: TrainEvent[];
    /** Of the tick so far. */
    tickEvents: TrainEvent[];
    board: Board;
    /** What the dashboard is drawn from. Absent when the train is idle and its state was not opened. */
    shown?: DashboardData;
    /** What went wrong without stopping the step. */
    problems: Problem[];
    landable: boolean;
    nextTick: boolean;
    /** Of `land`: runs may be waiting to be started, so it is worth running `build-train` again at once. */
    runsWanted?: boolean;
    /** Of `verdict`: it has dealt with all its news, and is to be run again for the rest of the wait. */
    waitsOn?: boolean;
}

interface BuildOptions extends StepOptions {
    /** The ports are of one tick alone, so a train that they have released means that `land` has run in this tick. */
    mayFollowLand?: boolean;
}
declare function buildTrain(realPorts: Ports, { dryRun, mayFollowLand }: BuildOptions): Promise<Outcome>;

interface VerdictOptions extends StepOptions {
    /** How long to wait for a run to end. */
    waitMs: number;
    /** How much longer the job can afford to wait, if it has a time limit. */
    waitLeftMs?: () => Promise<number>;
    /** Is given each sleep between two polls, for a caller that has other trains to serve. False ends the wait. */
    pause?: (sleep: () => Promise<void>) => Promise<boolean>;
    /** The caller runs the step again, on new ports, if its outcome `waitsOn`. That saves a tick. */
    isRepeatable?: boolean;
}
declare function verdict(realPorts: Ports, options: VerdictOptions): Promise<Outcome>;

/** The last step of a tick. It lands what is proved, in order, and asks for the next tick if one is needed. */

declare function land(realPorts: Ports, options: StepOptions): Promise<Outcome>;

/** The run that shows a failure. */
type Failure = {
    gate: string;
    messages: {
        id: string;
        message: string;
    }[];
    commit: string;
    ahead: string[];
    isBehind: boolean;
    tests?: {
        executed: number;
        failed: number;
        skipped: number;
    } | undefined;
    exitCode?: number | undefined;
    gap?: string | undefined;
    logTail?: string | undefined;
    testsInLog?: string[] | undefined;
    reproduce?: string | undefined;
};

/** What the command line says. It overrides the policy of the base. */
interface Overrides {
    gates?: {
        command: string;
        records: string[];
    }[];
    /** For every gate. */
    records?: string[];
    timeout?: string;
    mergeMethod?: MergeMethod;
    verify?: Policy['verify'];
    maxPrefixes?: number;
    reruns?: number;
    /** For every gate. */
    setup?: string;
    /** Untracked files to copy into each gate's work tree, by their paths from its top. */
    copy?: string[];
    /** No green from before a request counts for it. */
    reuse?: false;
}

interface Deletion {
    deleted: string[];
    kept: {
        id: string;
        why: string;
    }[];
}

/** The warnings of a local train. Each is said once, and kept for the result. */

interface Warning {
    code: 'uncommitted-work' | 'no-commits' | 'carried-branch' | 'package-unknown' | 'reads-other-checkout' | 'setup-output-kept' | 'fewer-tests' | 'green-reused' | 'failed-when-shared';
    /** The branch that it is about. Absent if it is about the whole train. */
    id?: string;
    message: string;
}

/** A gate run, as the terminal and the result show it. */
interface RunNote {
    gate: string;
    prefix: string[];
    log: string;
    startedAtMs: number;
    outcome: Evidence['state'] | 'running' | 'cancelled';
}

/** A branch that did not land. */
interface NotLanded {
    id: string;
    reason: ReasonCode | 'interrupted';
    why: string;
    next: string;
    failedCases: string[];
    files?: readonly string[];
    /** The log file of the run that shows the failure. */
    log?: string;
    failure?: Failure;
}
interface RunResult extends Partial<Deletion> {
    base: string;
    /** In the order in which they landed, whether in this run or before it. */
    landed: string[];
    ejected: NotLanded[];
    held: NotLanded[];
    flakyCases: string[];
    /** Tests that failed, and that `quarantine` excused. Absent if there were none. */
    quarantinedCases?: string[];
    /** How many gate runs this process started. */
    runs: number;
    logs: Omit<RunNote, 'startedAtMs'>[];
    gatesNotRun: string[];
    /** Absent if there were none. */
    warnings?: Warning[];
    /** Only for a dry run: the branches that can be built, in slot order. */
    order?: string[];
    interrupted?: true;
}

interface RunRequest {
    /** A folder in the repository. */
    repo: string;
    base?: string;
    /** Names, or patterns such as `agent/*`. */
    branches: string[];
    overrides: Overrides;
    push?: boolean;
}

/** What `--events` prints: an event of the train, or a warning. */
type LocalEvent = (TrainEvent | ({
    type: 'warning';
    atMs: number;
} & Warning)) & {
    message: string;
};
interface LocalOptions extends RunRequest {
    dryRun?: boolean;
    log: Log;
    signal: AbortSignal;
    approve?: (entries: readonly Entry[]) => Promise<boolean>;
    show?: (board: Board) => void;
    onEvent?: (event: LocalEvent) => void;
}

/** Opens the ports for users of the library, who see the port types and none of the classes behind them. */

interface GitHubOptions {
    token: string;
    /** The branch to land on. By default, the repository's default branch. */
    base?: string;
    webhookUrl?: string;
    /** Its lines are already safe to print in a job's log. */
    log: Log;
}
interface OpenLocalPorts {
    ports: Ports;
    /** Ends every run, removes its work tree, and releases the train's lock. */
    close(): Promise<void>;
}
/** The ports for one step, inside a JavaScript action. They cache what they read, so each step needs its own. */
declare function openGitHubPorts({ token, base, webhookUrl, log }: GitHubOptions): Promise<Ports>;
/** Takes the lock of a local train and queues the branches. The ports serve any number of steps, until `close`. */
declare function openLocalPorts(options: LocalOptions): Promise<OpenLocalPorts>;

interface RunOptions extends LocalOptions {
    deleteMerged?: boolean;
    /** Called once the lock is held. `runs` lists the gate runs so far. */
    onStart?: (base: string, runs: () => RunNote[]) => void;
}
/** Runs the three steps on the local ports until `land` asks for no further tick. */
declare function runLocalTrain(options: RunOptions): Promise<RunResult>;

/**
 * Estimates how likely each entry is to be defective, from all the runs that hold it or lack it. The estimates decide
 * which runs are made. Landing and ejection need proof, which they never replace.
 */

declare class Odds {
    private readonly history;
    /** The share of entries that break a gate. */
    readonly defective: number;
    /** By entry ref. */
    private readonly members;
    /** By entry id. */
    private readonly suspicions;
    private unseen?;
    /** `prefixes` has the base first, and then the line's own prefixes as far as they are built. */
    constructor(line: Chain, prefixes: readonly Prefix[], history: History);
    /** The probability that the entry caused a failure that was seen. Of several, the likeliest counts alone. */
    guilt(id: string): number;
    /**
     * The same, given that the entries ahead of it in `chain` are sound. A chain that lacks an earlier suspect is needed
     * only if that one was the culprit, which explains the failure.
     */
    suspicion(entry: Entry, chain: Chain): number;
    /** The probability of a defect that no job has had the chance to show yet. */
    hiddenRisk({ id }: Entry): number;
    /** Whether flakes of the kind that this gate has shown could well explain the entry's failures. */
    isInDoubt(id: string, gate: string): boolean;
    private weighSymptom;
    private enter;
    /** By entry id: the share of its gates' job time that has not passed in any one run that holds it. */
    private unseenShares;
}

/** Works out the state of the queue: has the line and its alternatives built, weighs the failures, and blames them. */

interface Evaluation {
    admitted: Chain;
    /** The admitted entries, less those that cannot be built. */
    line: Chain;
    /** The prefixes of the line, from slot 1 for as far as they were built. */
    train: Prefix[];
    /** Every prefix that was built: the base first, parents before children. */
    prefixes: Prefix[];
    verdicts: GateVerdict[];
    odds: Odds;
    /** Entries that cannot be built on the base itself. They are to be ejected. */
    unbuildable: Exclusion[];
    /** Entries that wait: they conflict with one ahead, are held by `isHold`, or depend on one that left the line. */
    blocked: Exclusion[];
}
/** Asks the caller to put an entry on top of a prefix, and to answer with the new prefix or the conflict. */
interface BuildRequest {
    onto: Prefix;
    entry: Entry;
}
type EvaluationSteps<T> = Generator<BuildRequest, T, Prefix | Conflict>;
/**
 * Has the line built, then the alternatives without its suspects, and last the passing lane. It is a generator so that it
 * stays pure: the steps answer it with git, and the benchmark with a model. `whole` builds the line to its end,
 * and not only as far as runs can reach.
 */
declare function evaluateQueue(base: Prefix, admitted: Chain, facts: {
    history: History;
    policy: Policy;
    nowMs: number;
    whole?: boolean;
}): EvaluationSteps<Evaluation>;

/** Derives a verdict for each prefix and gate from the stored attempts, by the table in docs/blame.md. */

/** Judges the last entry of every prefix on every gate. `prefixes` lists parents before their children. */
declare function blame(prefixes: readonly Prefix[], history: History, nowMs: number, { gates, reruns, isStrictOrder }: Pick<Policy, 'gates' | 'reruns' | 'isStrictOrder'>, estimates?: Odds): GateVerdict[];

type QueueAction = {
    kind: 'eject';
    entry: Entry;
    prefix: Prefix;
    gate: string;
    reason: EjectionReason;
    proof: Proof;
} | {
    kind: 'reorder';
    entry: Entry;
    why: Reorder['why'];
    behind?: string;
} | ({
    kind: 'hold';
    entry: Entry;
} & UndecidedTest);
/**
 * Only the line's own prefixes, `train`, can eject an entry: an alternative chain never does. An action changes every
 * prefix behind it, so this returns the first alone, and the caller evaluates the queue again.
 */
declare function nextAction(train: readonly Prefix[], found: readonly GateVerdict[]): QueueAction | undefined;

/**
 * Decides which runs to start and which to cancel, by ranking the candidates and filling `max-prefixes` from the top.
 */

interface ScheduleInputs {
    verdicts: readonly GateVerdict[];
    /** Gates that can run only one prefix at a time. */
    serialGates: ReadonlySet<string>;
    /** The base must be tested whether or not an entry needs it. */
    gateBase: boolean;
    /** The evaluation's. Without them, they are worked out again. */
    odds?: Odds;
}
interface Schedule {
    /** Most needed first. A key that has a failed attempt is rerun. */
    start: EvidenceKey[];
    cancel: EvidenceKey[];
}
/** Spends `max-prefixes` on the runs of the highest rank, and cancels every other. */
declare function schedule(prefixes: readonly Prefix[], history: History, policy: Policy, { verdicts: found, serialGates, gateBase, odds }: ScheduleInputs): Schedule;

/** Decides which prefixes may land. */

/**
 * The prefixes that the base may be moved to, one after the other. Each is green on every gate and extends the one
 * before it: by one entry with `verify: each`, by a span with `batch`. `train` lists the prefixes of the line.
 */
declare function landable(train: readonly Prefix[], found: readonly GateVerdict[], policy: Policy): Prefix[];

interface PolicyOptions {
    /** The policy is for a local train. */
    local?: boolean;
}
interface PolicyReading {
    /** If there are problems, this lacks the faulty keys and gates. Use it then only to look for further problems. */
    policy?: Policy;
    problems: Problem[];
}
/** Reads the policy file, or the lack of one, and reports everything that is wrong with it. */
declare function readPolicy(source: Uint8Array | string | undefined, options?: PolicyOptions): PolicyReading;
declare function parsePolicy(source: Uint8Array | string | undefined, options?: PolicyOptions): Policy;

/** The types of a parsed report, and the helpers that the formats' readers share. */
type Status = 'passed' | 'failed' | 'skipped' | 'flaky';
interface TestCase {
    /** The same from run to run, but not unique: tests may share a name. */
    id: string;
    /** `flaky` means that the test passed after a retry that the report marks as one. */
    status: Status;
    /** Only for failed cases. */
    message?: string;
}
interface Report {
    file: string;
    verdict: 'green' | 'red' | 'empty' | 'unreadable';
    format?: string;
    cases: TestCase[];
    /** Why the verdict is `unreadable`. */
    problem?: string;
    /** Why a `red` report may lack tests. Without its failures it would be `unreadable`. */
    stoppedEarly?: string;
    /** The file is certainly not a report: it is coverage or an image, say. Never set for a damaged report. */
    foreign?: boolean;
}

/**
 * Reads the reports in a work tree, in the order of their paths, and never throws. Files that are not reports are
 * left out. A folder that is refused as a whole gives one unreadable report.
 */
declare function readFolder(root: string, globs: string[]): Promise<Report[]>;

/** Reads the report at `path` under the name `file`, and never throws. The path may be a pipe. */
declare function readFileReport(path: string, file?: string, roots?: string[]): Promise<Report>;

/** Reads one report, and never throws. `roots` are folders, each ending in a separator, to take out of ids. */
declare function readReport(file: string, bytes: Uint8Array, roots?: string[]): Report;

export { TrainError, admit, blame, buildTrain, evaluateQueue, evidenceOf, land, landable, nextAction, openGitHubPorts, openLocalPorts, parsePolicy, readFileReport, readFolder, readPolicy, readReport, runLocalTrain, schedule, verdict };
export type { Admission, Attempt, Board, BuildRequest, Candidate, Changes, Clock, Conflict, Context, Entry, Evaluation, Evidence, Gate, GateVerdict, Gates, GitHubOptions, History, Host, ImportCache, Lander, LocalOptions, Log, Notifier, Observation, OpenLocalPorts, Outcome, Policy, PolicyOptions, PolicyReading, Ports, Prefix, Problem, QueueAction, Reason, Repo, Report, RunOptions, RunResult, Schedule, ScheduleInputs, Stacks, StepOptions, Store, TestCase, TrainEvent, VerdictOptions };
