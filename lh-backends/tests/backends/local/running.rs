//! Input, output, limits and variables.

use std::time::Duration;

use lh_core::{Command, Environment, ErrorKind, Exit, Output};
use tempfile::tempdir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::{executor, local, local_with, run, shell};

const KEY: &str = "sk-dummy-0123456789";

#[tokio::test]
async fn both_pipes_and_the_exit_are_returned() {
    let output = run(shell("echo out; printf 'err\\377' >&2; exit 3")).await;
    assert_eq!(output, Output::new(Exit::Code(3), "out\n", "err\u{fffd}"));
    assert_eq!(run(shell("kill -TERM $$")).await.exit(), Exit::Signal(15));
    assert_eq!(run(shell("kill -KILL 0")).await.exit(), Exit::Signal(9));
}

#[tokio::test]
async fn a_large_input_arrives_whole_while_the_output_is_drained() {
    let input = "0123456789".repeat(30_000);
    let output = run(shell("tee /dev/stderr").with_stdin(input.clone())).await;
    assert!(output == Output::new(Exit::Code(0), &input, &input));
}

#[tokio::test]
async fn a_command_need_not_read_its_input() {
    let output = run(shell("echo done").with_stdin(vec![0; 3_000_000])).await;
    assert_eq!(output, Output::new(Exit::Code(0), "done\n", ""));
}

#[tokio::test]
async fn a_flood_keeps_its_two_ends_and_counts_the_rest() {
    let script = "echo first; dd if=/dev/zero bs=1000000 count=200 2>/dev/null; echo last";
    let output = run(shell(script)).await;
    let left_out = 200_000_011 - (1 << 20);
    assert_eq!(
        output.stdout().replace('\0', ""),
        format!("first\n\n[… {left_out} bytes …]\nlast\n")
    );
}

#[tokio::test]
async fn a_command_that_never_stops_printing_times_out() {
    let output = run(shell("yes").with_timeout(Duration::from_millis(200))).await;
    assert_eq!(output.exit(), Exit::TimedOut);
}

#[tokio::test]
async fn a_command_that_exits_0_when_its_time_is_up_has_still_timed_out() {
    let folder = tempdir().unwrap();
    let script = "trap 'echo bye; exit 0' TERM; echo half > work; sleep 600 & wait";
    let output = run(executor(folder.path(), script).with_timeout(Duration::from_secs(3))).await;
    assert_eq!(output, Output::new(Exit::TimedOut, "bye\n", ""));
    assert_eq!(std::fs::read_to_string(folder.path().join("work")).unwrap(), "half\n");
}

#[tokio::test]
async fn only_silence_counts_against_the_idle_limit() {
    let script = "for n in 1 2 3 4 5; do echo $n; sleep 1; done; exec sleep 600 >&- 2>&-";
    let output = run(shell(script).with_idle_timeout(Duration::from_secs(4))).await;
    assert_eq!(output, Output::new(Exit::Idle, "1\n2\n3\n4\n5\n", ""));
}

#[tokio::test]
async fn the_longest_limits_do_not_overflow() {
    let command = shell("true").with_timeout(Duration::MAX).with_idle_timeout(Duration::MAX);
    assert!(run(command).await.is_success());
}

#[tokio::test]
async fn a_missing_program_or_folder_is_named() {
    let missing = [
        (Command::new("no-such-program"), "`no-such-program`"),
        (shell("true").with_folder("/no/such/folder"), "/no/such/folder"),
    ];
    for (command, name) in missing {
        let error = local().run(command).await.unwrap_err();
        assert_eq!((error.kind(), error.had_no_effect()), (ErrorKind::Invalid, true));
        assert!(error.to_string().contains(name), "{error}");
    }
}

#[tokio::test]
async fn a_spawned_process_converses_until_it_is_stopped() {
    let mut process = local().spawn(Command::new("cat")).await.unwrap();
    let mut stdin = process.take_stdin().unwrap();
    let mut lines = BufReader::new(process.take_stdout().unwrap()).lines();
    stdin.write_all(b"ping\n").await.unwrap();
    assert_eq!(lines.next_line().await.unwrap().as_deref(), Some("ping"));
    assert_eq!(process.stop().await, Ok(Exit::Signal(15)));
    assert_eq!(process.wait().await, Ok(Exit::Signal(15)));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_deleted_folder_that_is_still_open_is_no_folder() {
    let open = std::fs::File::open(tempdir().unwrap()).unwrap();
    let path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&open));
    let error = local().run(shell("true").with_folder(path)).await.unwrap_err();
    assert!(error.to_string().ends_with("there is no such folder"), "{error}");
}

#[tokio::test]
async fn the_temporary_folder_is_private_and_removed() {
    let script = r#"cd "$TMPDIR" && mkdir -p a/b && chmod 500 a && ls -ld . | cut -c-10 && pwd"#;
    let output = run(shell(script)).await;
    let (mode, path) = output.stdout().trim().split_once('\n').unwrap();
    assert_eq!((mode, std::fs::exists(path).unwrap()), ("drwx------", false));
}

#[tokio::test]
async fn the_folder_is_in_pwd_and_python_writes_no_bytecode_unless_told_to() {
    let folder = tempdir().unwrap();
    let path = folder.path().canonicalize().unwrap();
    let command = Command::new("printenv").with_folder(&path);
    assert_eq!(run(command.clone().with_args(["PWD"])).await.stdout().trim(), path.as_os_str());
    let bytecode = command.with_args(["PYTHONDONTWRITEBYTECODE"]);
    assert_eq!(run(bytecode.clone()).await.stdout(), "1\n");
    let told = local_with(&[("PYTHONDONTWRITEBYTECODE", "")]);
    assert_eq!(told.run(bytecode).await.unwrap().stdout(), "\n");
}

#[tokio::test]
async fn keys_reach_only_a_command_that_asks_and_are_never_shown() {
    let variables = [("OPENAI_API_KEY", KEY), ("MINE", "my-own-secret"), ("LH_API_KEY", "short")];
    let local = local_with(&variables).with_secret_variable("MINE");
    let command =
        shell(r#"echo "${#OPENAI_API_KEY},$OPENAI_API_KEY,$LH_API_KEY"; echo "$MINE" >&2"#);
    assert_eq!(local.run(command.clone()).await, Ok(Output::new(Exit::Code(0), "0,,\n", "\n")));
    assert_eq!(
        local.run(command.with_provider_keys()).await,
        Ok(Output::new(Exit::Code(0), "19,[redacted],short\n", "[redacted]\n"))
    );
    assert!(!format!("{local:?}").contains(KEY));
}

#[tokio::test]
async fn a_key_is_redacted_wherever_the_reads_split_it() {
    let longer = format!("{KEY}-and-more");
    let local = local_with(&[("OPENAI_API_KEY", KEY), ("CODEX_API_KEY", &longer)]);
    let text = format!("sk-{KEY}{KEY} {longer} {KEY}-and sk-dummy");
    for size in 1..=text.len() {
        let mut process = local.spawn(Command::new("printf").with_args([&text])).await.unwrap();
        let mut stdout = process.take_stdout().unwrap();
        let (mut read, mut buffer) = (Vec::new(), vec![0; size]);
        while let count @ 1.. = stdout.read(&mut buffer).await.unwrap() {
            read.extend(&buffer[..count]);
        }
        let expected = "sk-[redacted][redacted] [redacted] [redacted]-and sk-dummy";
        assert_eq!(String::from_utf8(read).unwrap(), expected, "in reads of {size}");
    }
}

#[tokio::test]
async fn the_commands_of_one_call_share_a_temporary_folder_that_goes_with_the_call() {
    let folder = tempfile::tempdir().unwrap();
    let fixture = lh_core::testing::Fixture::new("Work").folder(folder.path()).environment(local());
    let run_as = async |role, script| {
        let call = fixture.call(role);
        call.environment().unwrap().run(call.shell(script)).await.unwrap()
    };
    let temp =
        run_as(lh_core::Role::Executor, r#"echo kept > $TMPDIR/log; printf %s $TMPDIR"#).await;
    assert_eq!(run_as(lh_core::Role::Executor, "cat $TMPDIR/log").await.stdout(), "kept\n");
    assert!(!run_as(lh_core::Role::Planner, "cat $TMPDIR/log").await.is_success());
    drop(fixture);
    assert!(!std::path::Path::new(temp.stdout()).exists());
}
