//! Copies of the workspace see its ignored dependencies, and test their own code.

use serde_json::json;

use crate::project::*;

/// The two forms that installers give an editable install: a path, and an import hook.
const EDITABLE: [&str; 2] = [
    r#"echo "$PWD/src" > "$site/shop.pth""#,
    r#"echo 'import shop_finder' > "$site/shop.pth"; cat > "$site/shop_finder.py" <<END
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, "$PWD/src/shop.py")
sys.meta_path.append(Finder)
END"#,
];

/// Makes a virtualenv with `shop` and a launcher, and gives the check that `shop.price` is 2.
fn install(project: &Project, venv: &str, editable: &str) -> String {
    project.sh(&format!(
        r#"mkdir src; echo 'price = 1' > src/shop.py; echo .venv > .gitignore
        python3 -m venv --without-pip {venv}; site=$(echo {venv}/lib/python*/site-packages)
        echo 'wanted = 2' > "$site/dependency.py"
        printf '#!%s\nimport dependency, shop\nassert shop.price == dependency.wanted\n' \
            "$(cd {venv}; pwd)/bin/python" > {venv}/bin/check; chmod +x {venv}/bin/check
        {editable}"#
    ));
    match venv.strip_prefix("../") {
        Some(name) => format!("{}/bin/check", project.beside(name).display()),
        None => format!("{venv}/bin/check"),
    }
}

fn every_install(test: impl Fn(&Project, &str, &[&str])) {
    for way in BOTH_WAYS {
        for venv in [".venv", "../venv"] {
            for editable in EDITABLE {
                let project = Project::new("");
                test(&project, &install(&project, venv, editable), way);
            }
        }
    }
}

#[test]
fn best_of_keeps_the_attempt_whose_own_code_passes_under_an_editable_install() {
    every_install(|project, check, way| {
        // If both attempts' checks failed, the first would be kept.
        project.script(
            r#"executor-*) if once first; then echo 'price = 3' > src/shop.py; touch "$NOTES/wrong"
                else until [ -e "$NOTES/wrong" ]; do sleep 0.05; done; sleep 1; echo 'price = 2' > src/shop.py; fi ;;"#,
        );
        let flags = ["--preset", "retry", "--best-of", "2", "--max-rounds", "1", "--check", check];
        project.run(&[way, &flags].concat()).assert_ended("complete", 0);
        assert_eq!(project.read("src/shop.py").unwrap(), "price = 2\n");
    });
}

#[test]
fn bisect_names_the_round_that_broke_an_editable_install() {
    every_install(|project, check, way| {
        project.write("src/shop.py", "price = 2");
        project.script(
            "planner-[123]) work Go ;; executor-2) echo 'price = 3' > src/shop.py ;;
            executor-*) touch file$LH_ROUND ;;",
        );
        project.run(way).assert_ended("complete", 0);
        let ran = project.lh(&["bisect", "--json", "--check", check]);
        assert_eq!(ran.report()["round"], json!(2), "{}", ran.stderr);
    });
}

#[test]
fn the_integrity_check_runs_new_tests_on_the_earlier_code_with_its_dependencies() {
    for way in BOTH_WAYS {
        // The first test also passes before the step, and the second does not.
        for (assertion, is_vacuous) in [("dependency.wanted", true), ("shop.price == 2", false)] {
            let project = Project::new(&format!(
                r#"executor-1) echo 'price = 2' > src/shop.py
                printf 'import dependency, shop\ndef test_it():\n    assert {assertion}\ntest_it()\n' > test_shop.py ;;"#
            ));
            install(&project, ".venv", EDITABLE[0]);
            let flags = [way, &["--check", ".venv/bin/python test_shop.py"]].concat();
            let ran = project.run_with("remedies.integrity = 'evidence'", &flags);
            ran.assert_ended("complete", 0);
            assert_eq!(ran.stderr.contains("also pass without"), is_vacuous, "{}", ran.stderr);
        }
    }
}

#[test]
fn a_copy_cannot_change_the_real_dependencies_and_what_it_changed_in_its_own_is_named() {
    for way in BOTH_WAYS {
        let project = Project::new(
            "executor-*) set -e; test -s weights.bin; grep -q key .env; rm -r dist; mkdir dist
                echo patched > node_modules/7; cat node_modules/package/code > result ;;",
        );
        // One folder has too many files to copy cheaply, and one file too many bytes.
        project.sh("printf 'node_modules\\ndist\\n.env\\n*.bin\\n' > .gitignore; echo key > .env
            mkdir node_modules dist package; touch dist/old; truncate -s 70M weights.bin
            echo own > package/code; ln -s \"$PWD/package\" node_modules/package
            cd node_modules; seq 1100 | xargs touch");
        let check = "echo changed > package/code; grep changed node_modules/package/code && grep own result";
        let ran = project
            .run(&[way, &["--preset", "retry", "--best-of", "2", "--check", check]].concat());
        ran.assert_ended("complete", 0).assert_says("node_modules (ignored, and changed)");
        let real = ["node_modules/7", "dist/old"].map(|path| project.read(path));
        assert_eq!(real, [Some(String::new()), Some(String::new())]);
        assert_eq!(project.calls("executor").len(), 2);
    }
}

#[test]
fn a_step_that_passes_only_in_its_copy_is_done_again_in_the_workspace() {
    let project = Project::new("executor-*) touch node_modules/new ;;");
    project.sh("echo node_modules > .gitignore; mkdir node_modules");
    let flags = ["--preset", "retry", "--best-of", "2", "--check", "test -e node_modules/new"];
    project.run(&flags).assert_ended("complete", 0).assert_says("passed only in its copy");
}

#[test]
fn a_check_that_would_test_the_original_is_refused_before_anything_is_spent() {
    let project = Project::new("");
    let launcher = install(&project, "../venv", EDITABLE[0]);
    let by_path = format!("grep 2 {}", project.path("src/shop.py").display());
    let cases = [
        (by_path, "by its full path"),
        (format!("PYTHONPATH=a {launcher}"), "editable install"),
        ("../venv/bin/check".to_owned(), "outside the workspace"),
    ];
    for (check, cause) in &cases {
        project.run(&["--no-overlay", "--best-of", "2", "--check", check]).assert_refused(cause);
        assert_eq!(project.calls(""), [""; 0]);
    }
    project.run(&["--no-overlay"]).assert_ended("complete", 0);
    for (check, cause) in &cases {
        project.lh(&["bisect", "--check", check]).assert_refused(cause);
    }
}

#[test]
fn a_planners_check_that_names_the_workspace_by_its_full_path_tests_the_copy() {
    for way in BOTH_WAYS {
        let project = Project::new(
            r#"planner-1) work Go "grep right $PWD/out" ;;
            executor-*) if once first; then echo wrong > out; else sleep 1; echo right > out; fi ;;"#,
        );
        project.run(&[way, &["--best-of", "2"]].concat()).assert_ended("complete", 0);
        assert_eq!(project.tree(), ["out=right"]);
    }
}

#[test]
fn a_package_that_relies_on_the_folders_above_it_is_copied_only_with_an_overlay() {
    let project = Project::new("executor-*) cp ../node_modules/shared result ;;");
    project.sh("git init -q; mkdir node_modules app; touch node_modules/shared app/package.json");
    let flags = ["-C", "app", "--preset", "retry", "--best-of", "2", "--check", "test -e result"];
    project.run(&[&flags[..], &["--no-overlay"]].concat()).assert_refused("above the workspace");
    if project.has_overlay() {
        project.run(&flags).assert_ended("complete", 0).assert_says("Branches saved");
    }
}

#[test]
fn a_copy_writes_to_its_own_large_build_folder_and_follows_a_link_out_of_the_workspace() {
    for way in BOTH_WAYS {
        let project = Project::new("planner-[12]) work Go ;; executor-2) echo 3 > src ;;");
        project.sh("printf 'build\\ndata\\n' > .gitignore; echo 2 > src; mkdir ../store build
            touch ../store/a; ln -s ../store data; cd build; seq 1100 | xargs touch; echo mine > out");
        project.run(way).assert_ended("complete", 0);
        let check = "test -e data/a -a -e build/7 && cp src build/out && grep 2 build/out";
        assert_eq!(project.lh(&["bisect", "--json", "--check", check]).report()["round"], 2);
        assert_eq!(project.read("build/out").unwrap(), "mine\n");
    }
}

#[test]
fn what_a_copy_builds_never_reaches_a_shared_build_cache() {
    // As Cargo would, the check builds where the variable says, or else where its settings do.
    for way in BOTH_WAYS {
        for flag in ["--build-cache", "--writable"] {
            let project = Project::new("executor-1) touch made ;;");
            let cache = project.beside("cache");
            project.sh(&format!("mkdir {cache:?} ~/.cargo; printf '[build]\\ntarget-dir = {cache:?}' > ~/.cargo/config.toml"));
            project.run(&[way, &[flag, "../cache"]].concat()).assert_ended("complete", 0);
            let check = format!(
                "to=${{CARGO_TARGET_DIR-{cache:?}}}; mkdir -p $to && touch $to/built && test ! -e made"
            );
            assert_eq!(project.lh(&["bisect", "--json", "--check", &check]).report()["round"], 1);
            assert!(!cache.join("built").exists());
        }
    }
    let flags = ["--no-overlay", "--best-of", "2", "--check", "true"];
    let project = Project::new("");
    project
        .run(&[&flags[..], &["--build-cache", "../cache"]].concat())
        .assert_refused("could later pass");
    project.run(&flags).assert_says("have no .git");
    project.sh("truncate -s 5G weights");
    project.run(&flags).assert_refused("over 4 GiB");
}
