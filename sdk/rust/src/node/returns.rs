//! Players who apply while they are still connected. The old connection is probed at once, and gives way if
//! it is dead. If it lives, the applicant is one more player.

use muster_shared::{Subject, http::Offer};

use super::{context::Context, link::Link, links::Links};
use crate::PeerId;

/// Offers that have no seat unless one of these connections is dead.
#[derive(Default)]
pub(super) struct Returns(Vec<(Offer, Vec<PeerId>)>);

impl Returns {
    pub(super) fn offer(&mut self, offer: Offer, links: &mut Links, context: &mut Context) {
        let mut own = links.peers();
        own.retain(|peer| links.get(*peer).is_some_and(|link| link.seats(offer.subject)));
        for peer in &own {
            links.update(*peer, context, |link, context| link.doubt(context));
        }
        if offer.replaces || context.gate.is_full() {
            self.0.push((offer, own));
            self.release(links, context);
        } else {
            links.insert(context, |peer, context| Link::to_client(peer, offer, context));
        }
    }

    pub(super) fn forget(&mut self, subject: Subject) {
        self.0.retain(|(offer, _)| offer.subject != subject);
    }

    /// Lets the offers go on whose old connections have all answered or ended.
    pub(super) fn release(&mut self, links: &mut Links, context: &mut Context) {
        let in_doubt = |links: &Links, peer: &PeerId| links.get(*peer).is_some_and(Link::is_doubted);
        while let Some(index) =
            self.0.iter().position(|(_, own)| !own.iter().any(|peer| in_doubt(links, peer)))
        {
            let (mut offer, own) = self.0.remove(index);
            if let Some(ended) = own.into_iter().find(|peer| links.get(*peer).is_none()) {
                offer.replaces = false;
                self.0.iter_mut().for_each(|(_, own)| own.retain(|peer| *peer != ended));
            }
            links.insert(context, |peer, context| Link::to_client(peer, offer, context));
        }
    }
}
