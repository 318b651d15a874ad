//! Scans of an unchanged workspace of 100,000 files, against `git add -A` on the same files.
//! Then what watching 100,000 ignored files adds to a round, against one `find` over them.
//!
//! Run it with `cargo bench -p lh-memory --bench snapshots`. It needs git, and Linux for memory.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use lh_core::{Error, Guard, Result, ScanRequest, Tenancy, Workspace};
use lh_memory::snapshots::Directory;

const FILES: usize = 100_000;
const FILES_PER_FOLDER: usize = 25;
const FOLDERS_PER_PACKAGE: usize = 40;
const REPEATS: usize = 11;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [flag, top] if flag == "--scan" => {
            let (workspace, _guard) = hold(top.as_ref()).await?;
            scan(&workspace).await?;
            print!("{}", peak_memory());
            Ok(())
        }
        // Only `cargo bench` passes this.
        [only, flag] if only == "ignored" && flag == "--bench" => watch_ignored().await,
        [.., flag] if flag == "--bench" => {
            compare(tempfile::tempdir()?.path()).await?;
            watch_ignored().await
        }
        _ => Ok(()),
    }
}

async fn compare(top: &Path) -> Result<()> {
    let file = |number: usize| {
        let folder = number / FILES_PER_FOLDER;
        top.join(format!(
            "app/package-{}/module-{folder}/file-{number}.rs",
            folder / FOLDERS_PER_PACKAGE
        ))
    };
    for number in 0..FILES {
        if number % FILES_PER_FOLDER == 0 {
            fs::create_dir_all(file(number).with_file_name(""))?;
        }
        fs::write(file(number), format!("// file {number}\n").repeat(20))?;
    }
    fs::write(top.join("app/.gitignore"), "/target\n*.log\nnode_modules/\n")?;
    // Both tools read a file again if it is as new as their record of it.
    std::thread::sleep(Duration::from_secs(4));

    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
        time(git.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(top.join("app")).args(args))
    };
    let new_process = || time(Command::new(env::current_exe()?).arg("--scan").arg(top));
    git(&["init", "--quiet"])?;
    let ((git_first, _), (first, first_memory)) = (git(&["add", "-A"])?, new_process()?);
    println!(
        "first snapshot: {first:.1?}, peak memory {first_memory}; first git add -A: {git_first:.1?}"
    );

    let (mut gits, mut colds, mut warms, mut memory) = (vec![], vec![], vec![], String::new());
    for _ in 0..REPEATS {
        gits.push(git(&["add", "-A"])?.0);
        let cold;
        (cold, memory) = new_process()?;
        colds.push(cold);
        let (workspace, _guard) = hold(top).await?;
        scan(&workspace).await?;
        warms.push(scan(&workspace).await?);
    }
    println!("{FILES} unchanged files, median (least to most) of {REPEATS}:");
    report("git add -A", gits);
    report("scan within a run", warms);
    report("new process: acquire and scan", colds);
    println!("peak memory of a new process: {memory}");

    let (workspace, _guard) = hold(top).await?;
    let before = size(&top.join("store"))?;
    fs::write(file(FILES / 2), "// changed\n")?;
    std::thread::sleep(Duration::from_millis(200));
    let (took, after) = (scan(&workspace).await?, size(&top.join("store"))?);
    println!("one changed file: {took:.1?}, and {} bytes more in the store", after - before);
    Ok(())
}

async fn watch_ignored() -> Result<()> {
    let plain = tempfile::tempdir()?;
    let ignoring = tempfile::tempdir()?;
    for top in [plain.path(), ignoring.path()] {
        fs::create_dir_all(top.join("app/node_modules"))?;
        fs::write(top.join("app/.gitignore"), "node_modules/\n")?;
    }
    let packages = ignoring.path().join("app/node_modules");
    for number in 0..FILES {
        let folder = packages.join(format!("package-{}", number / FILES_PER_FOLDER));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("file-{number}.js")), "")?;
    }
    let (without, _guard) = hold(plain.path()).await?;
    let (with, _guard) = hold(ignoring.path()).await?;
    println!("first look at {FILES} ignored files: {:.0?}", scan(&with).await?);
    // The second look asks for notices.
    println!("second look: {:.0?}", scan(&with).await?);
    scan(&without).await?;

    let mut finds = Vec::new();
    let mut added = Vec::new();
    for _ in 0..REPEATS {
        finds.push(time(Command::new("find").arg(&packages))?.0);
        added.push(round(&with).await?.saturating_sub(round(&without).await?));
    }
    finds.sort();
    added.sort();
    let find = finds[REPEATS / 2];
    let added = added[REPEATS / 2];
    let ratio = added.div_duration_f64(find);
    println!(
        "median of {REPEATS}: a round takes {added:.2?} longer, {ratio:.4} times one find ({find:.0?})"
    );

    fs::write(packages.join("package-0/file-0.js"), "changed")?;
    println!("the look after one of them changed: {:.0?}", scan(&with).await?);
    Ok(())
}

/// The looks of one round: after its planner, its executor, its check and its auditor.
async fn round(workspace: &Directory) -> Result<Duration> {
    let mut took = Duration::ZERO;
    for _ in 0..4 {
        took += scan(workspace).await?;
    }
    Ok(took)
}

async fn hold(top: &Path) -> Result<(Directory, Guard)> {
    let workspace = Directory::open(top.join("app"), top.join("store"))?;
    let guard = workspace.acquire(&Tenancy::new(&"bench".parse()?, &[])).await?;
    Ok((workspace, guard))
}

async fn scan(workspace: &Directory) -> Result<Duration> {
    let began = Instant::now();
    workspace.snapshot(&ScanRequest::default()).await.map(|_| began.elapsed())
}

/// How long a command takes, and what it prints.
fn time(command: &mut Command) -> Result<(Duration, String)> {
    let began = Instant::now();
    let output = command.output()?;
    if !output.status.success() {
        return Err(Error::other(format!("{command:?} failed: {output:?}")));
    }
    Ok((began.elapsed(), String::from_utf8_lossy(&output.stdout).into_owned()))
}

fn report(what: &str, mut times: Vec<Duration>) {
    times.sort();
    let [least, median, most] = [0, REPEATS / 2, REPEATS - 1].map(|it| times[it].as_millis());
    println!("  {what}: {median} ms ({least} to {most})");
}

fn peak_memory() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|it| it.strip_prefix("VmHWM:")).unwrap_or("unknown").trim().to_owned()
}

fn size(path: &Path) -> Result<u64> {
    match path.is_dir() {
        true => fs::read_dir(path)?.map(|entry| size(&entry?.path())).sum(),
        false => Ok(path.metadata()?.len()),
    }
}
