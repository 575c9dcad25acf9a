//! Puts an accepted task's demonstrations in its commit, and brings the earlier ones up to date.

use crate::result::pictures;
use crate::team::context::RunContext;
use autobots_core::error::Result;
use autobots_core::handoff::{CommitId, RecordedStep, Recording, TreeId};
use autobots_core::plan::{ExampleKind, TaskId};
use autobots_core::review::TaskState;
use autobots_core::stored_demo::StoredDemo;
use autobots_journal::History;
use autobots_verify::stored_demos;

type Files = Vec<(String, Vec<u8>)>;

/// `tree`, with the demonstrations as they stand once `task` is accepted on `tip`.
pub async fn updated(
    context: &RunContext,
    task: &TaskId,
    tip: &CommitId,
    tree: &TreeId,
) -> Result<TreeId> {
    let stored = stored_demos(&context.repo, tip)?;
    let mut retired = Vec::new();
    let mut files = revived(context, task).await?;
    context.journal.read(|history| -> Result<()> {
        let Some(state) = history.run.get(task) else {
            return Ok(());
        };
        let mut set_aside = history.run.earlier_checks();
        set_aside.retain(|check| state.review.findings.set_aside(check.subject));
        for demo in &stored {
            if set_aside.iter().any(|check| check.command == demo.command) {
                retired.push(demo.path.clone());
                retired.extend(StoredDemo::pictures_of(&demo.path));
            } else {
                files.extend(renewed_pictures(context, state, tip, demo)?);
            }
        }
        files.extend(own(context, history, state));
        if let Some((undone, _)) = state.undoes() {
            let first = StoredDemo::path_of(&history.run_spec.run, undone, 1);
            let folder = first.trim_end_matches("1.sh");
            files.retain(|(path, _)| !path.starts_with(folder));
            retired.push(folder.trim_end_matches('/').to_owned());
        }
        Ok(())
    })?;
    let tree = context.trees.graft(tree, &retired, None).await?;
    if files.is_empty() {
        return Ok(tree);
    }
    context.trees.write(&tree, &files).await
}

/// The demonstrations that return with `task`, if it undoes the one that retired them.
async fn revived(context: &RunContext, task: &TaskId) -> Result<Files> {
    let undo = context.journal.read(|history| {
        let state = history.run.get(task)?;
        Some((state.undoes()?.1.clone(), history.run.revived_by(state)))
    });
    let mut files = Files::new();
    let repo = &context.repo;
    let Some((accepted, commands)) = undo else {
        return Ok(files);
    };
    let Some(before) = repo.resolve(&format!("{accepted}^")).await else {
        return Ok(files);
    };
    for demo in stored_demos(repo, &before)? {
        if commands.contains(&demo.command) && repo.file(&accepted, &demo.path)?.is_none() {
            for path in StoredDemo::pictures_of(&demo.path)
                .into_iter()
                .chain([demo.path])
            {
                files.extend(repo.file(&before, &path)?.map(|bytes| (path, bytes)));
            }
        }
    }
    Ok(files)
}

/// The script of each demonstration that counts, and its last pictures. A look guards nothing, so it has only pictures.
fn own(context: &RunContext, history: &History, state: &TaskState) -> Files {
    let mut files = Files::new();
    for (showing, number) in history.run.showings(state).into_iter().zip(1..) {
        let recording = showing.trial.and_then(|trial| trial.recording.as_deref());
        let Some((demo, recording)) = showing.demo.zip(recording).filter(|_| showing.holds())
        else {
            continue;
        };
        let path = StoredDemo::path_of(&history.run_spec.run, &state.task.id, number);
        files.extend(pictures_of(context, &path, recording.steps.last()));
        let [.., before] = StoredDemo::pictures_of(&path);
        let step = recording.step_before.as_ref();
        files.extend(
            step.and_then(|it| pictures::read(context.journal.folder(), &it.desktop))
                .map(|jpeg| (before, jpeg)),
        );
        if demo.example.kind != ExampleKind::Look {
            let stored = StoredDemo {
                example: context.journal.redactor().redact(&demo.example.text),
                command: demo.command.clone(),
                path: path.clone(),
            };
            files.push((path, stored.text().into_bytes()));
        }
    }
    files
}

/// New pictures for an earlier demonstration, if this task changed what it shows. The next run then compares with those.
fn renewed_pictures(
    context: &RunContext,
    state: &TaskState,
    tip: &CommitId,
    demo: &StoredDemo,
) -> Result<Files> {
    let trials = state
        .review
        .current_evidence()
        .into_iter()
        .flat_map(|it| &it.trials);
    let mut recordings = trials
        .filter(|trial| !trial.fails())
        .flat_map(|trial| &trial.recording);
    let recording = recordings.find(|it| it.id == Recording::id_of(&demo.command));
    let files = pictures_of(
        context,
        &demo.path,
        recording.and_then(|it| it.steps.last()),
    );
    let Some((path, now)) = files.first() else {
        return Ok(files);
    };
    let is_changed = context
        .repo
        .file(tip, path)?
        .is_some_and(|was| pictures::differ(&was, now));
    Ok(if is_changed { files } else { Files::new() })
}

fn pictures_of(context: &RunContext, script: &str, step: Option<&RecordedStep>) -> Files {
    let taken = step
        .into_iter()
        .flat_map(|step| [&step.desktop, &step.phone]);
    let read = |(path, picture)| Some((path, pictures::read(context.journal.folder(), picture)?));
    StoredDemo::pictures_of(script)
        .into_iter()
        .zip(taken)
        .filter_map(read)
        .collect()
}
