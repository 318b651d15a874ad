//! How many runs one process holds under `ulimit -n 1024`. The agents are scripted.

#[path = "support/crowd.rs"]
mod crowd;

#[tokio::main]
async fn main() -> longhorizon::Result<()> {
    let crowd::Tally { held, refused, completed } = crowd::run().await?;
    println!("held at once\t{held}\nrefused\t{refused}\ncompleted\t{completed}");
    Ok(())
}
