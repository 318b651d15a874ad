use async_trait::async_trait;
use lh_core::{
    Claim, Executor, Result, Scope, Step, StepContext, Verdict, Verifier, VerifyContext,
};

/// An executor or a verifier for terminal steps, and another for [GUI steps](Step::in_gui).
///
/// The GUI's verifier also judges the goal, which may be about what is on a screen.
#[derive(Clone, Debug)]
pub struct ByKind<T, G> {
    terminal: T,
    gui: G,
}

impl<T, G> ByKind<T, G> {
    /// The pair.
    pub fn new(terminal: T, gui: G) -> Self {
        Self { terminal, gui }
    }
}

#[async_trait]
impl<T: Executor, G: Executor> Executor for ByKind<T, G> {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        if cx.step().is_gui() { self.gui.execute(cx) } else { self.terminal.execute(cx) }.await
    }
}

#[async_trait]
impl<T: Verifier, G: Verifier> Verifier for ByKind<T, G> {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let scope = cx.scope();
        let is_gui = scope == Scope::Goal || cx.step().is_some_and(Step::is_gui);
        let use_gui = self.gui.applies(scope) && (is_gui || !self.terminal.applies(scope));
        if use_gui { self.gui.verify(cx) } else { self.terminal.verify(cx) }.await
    }

    fn applies(&self, scope: Scope) -> bool {
        self.terminal.applies(scope) || self.gui.applies(scope)
    }

    fn respects_access(&self) -> bool {
        self.terminal.respects_access() && self.gui.respects_access()
    }
}
