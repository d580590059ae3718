//! `tflatch completions`, and the man pages.

use crate::project::{Project, stdout};

#[test]
fn no_shell_is_offered_a_hidden_command() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = stdout(
            &Project::new(&[])
                .run(&format!("completions {shell}"))
                .code(0),
        );
        for shown in ["reap", "cluster-name", "version"] {
            assert!(script.contains(shown), "{shell} lacks {shown}");
        }
        let mut words = script.split(|c: char| !c.is_alphanumeric() && c != '-');
        let hidden = words.find(|word| ["man-pages", "watch"].contains(word));
        assert_eq!(hidden, None, "{shell}");
    }
}

#[test]
fn each_command_that_is_shown_has_a_man_page() {
    let project = Project::new(&[]);
    project.run("man-pages .").code(0);
    assert!(project.read("tflatch-check.1").contains("baseline"));
    assert!(!project.path("tflatch-man-pages.1").exists());
}
