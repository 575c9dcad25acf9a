//! `autobots team ask`.

use serde_json::json;

use super::goal;
use crate::cli::verify::equip;
use crate::cli::{Exit, Session};
use crate::result::land::going_online;
use crate::result::past_runs;
use crate::result::report::Report;
use crate::solo::consultation::Consultation;
use crate::team::roles::prompts::Prompts;
use crate::ui::RunStatus;
use autobots_agent::InProse;
use autobots_config::UserFolders;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::Role;
use autobots_core::text::clip;
use autobots_journal::RunStore;
use autobots_model::Models;

pub async fn run(session: &Session, question: String) -> Result<Exit> {
    let question = goal::words_or_input(question)?;
    let console = &session.console;
    let repo = session.repo().await?;
    let mut commit = repo.head().await;
    let mut config = session.config.clone();
    let mut opening = String::new();
    if let Some(folder) = RunStore::of(&repo.git_dir).current() {
        let history = folder.history()?;
        config = config.or(history.run_spec.config.clone());
        commit = repo.tip(&history.run_spec.branch)?.or(commit);
        crate::run::secrets::learn_secrets(console.redactor(), &history.run_spec).await;
        let status = RunStatus::of(&history, past_runs::is_live(&folder));
        let report = Report::of(&history, &repo, console.redactor()).await?;
        opening += &format!(
            "# The team's last run\n\n{}\n\n{}\n\n",
            clip(&status.to_string(), 8192),
            report.short()
        );
        if past_runs::is_landed(&repo, &history).await? {
            opening += "The user has landed this work: it is merged into their project.\n\n";
        }
        opening.extend(history.in_force().map(|(_, it)| {
            format!(
                "# Its spec\n\n{}\n\n",
                clip(&it.submission.whole_spec(), 8192)
            )
        }));
    }
    let commit = commit.ok_or_else(|| {
        Error::input("nothing has been committed here, so there is nothing to ask about")
            .hint("Start a team first.")
    })?;
    opening.extend(
        going_online::advice(&repo, &commit)
            .map(|advice| format!("# Running it, and putting it online\n\n{advice}\n\n")),
    );
    let session = &Session {
        console: console.clone(),
        dir: session.dir.clone(),
        config,
    };
    let folders = UserFolders::find()?;
    let settings = session
        .settings(&folders, Some(&repo), session.config.as_deref())
        .await?;
    let models = Models::resolve(&settings).await?;
    let (verifier, _cache) = equip(session, &repo).await?;
    let prompts = Prompts::load(&repo.root)?;
    let run_options = session.unattended(repo, folders, settings);
    let role = Role::Lead;
    let answered = async {
        let workspace = verifier
            .workspaces
            .open_read_only(role, &commit, &Default::default())
            .await?;
        let job = format!("Answer the user's question: {question}");
        let consultation = Consultation {
            run_options: &run_options,
            models,
            prompts: &prompts,
            verifier: &verifier,
            role,
            commit: &commit,
            trusted: &commit,
            job: &job,
        };
        let answer = consultation
            .run(
                &workspace,
                &prompts.ask,
                &format!("{opening}# The question\n\n{question}"),
                InProse,
            )
            .await;
        workspace.close().await;
        answer
    };
    let answer = Box::pin(answered).await;
    verifier
        .tidy()
        .await
        .inspect(|warning| console.aside(warning));
    let answer = verifier
        .workspaces
        .setup_context
        .redactor()
        .hide_known(answer?.trim());
    console.show(&json!({"answer": answer}), || answer.clone());
    Ok(Exit::Done)
}
