//! The service's regions, and which of them is nearest.

#![expect(clippy::disallowed_methods, reason = "a driver")]

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use muster_shared::Outcome;
use tokio::{sync::Mutex, task::spawn_blocking, time::timeout};

use crate::{Error, Placement, http::Api, survey};

/// A region whose API takes longer must not hold up the choice among the others.
const PROBE_TIMEOUT: Duration = Duration::from_secs(4);
/// How long a measurement decides what is nearest.
const FRESH: Duration = Duration::from_secs(300);

/// One of the places where the service runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// As listings and [`Placement::Region`] name it.
    pub name: String,
    /// The shortest of a few UDP round trips to its mediator, unless it did not answer.
    pub round_trip: Option<Duration>,
}

/// Where to send a request.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// Known only if the game asked for more than [`Placement::Home`].
    pub(crate) region: Option<String>,
    pub(crate) api: Api,
}

#[derive(Debug)]
pub(crate) struct Atlas {
    pub(crate) home: Api,
    /// The regions that answered, the nearest first.
    ranking: Mutex<Option<(Instant, Vec<Place>)>>,
}

impl Atlas {
    pub(crate) fn new(home: Api) -> Self {
        Self { home, ranking: Mutex::new(None) }
    }

    /// Measures every region anew. The nearest is first.
    pub(crate) async fn regions(&self) -> Result<Vec<Region>, Error> {
        let measured = measure(self.list().await?).await;
        *self.ranking.lock().await = answering(&measured).ok().map(|places| (Instant::now(), places));
        let region = |(place, trip): Measured| Some(Region { name: place.region?, round_trip: trip.ok() });
        Ok(measured.into_iter().filter_map(region).collect())
    }

    /// The places that `placement` allows, the best first. There is at least one.
    pub(crate) async fn places(&self, placement: &Placement) -> Result<Vec<Place>, Error> {
        match placement {
            Placement::Home => Ok(vec![Place { region: None, api: self.home.clone() }]),
            Placement::Nearest => self.nearest_first().await,
            Placement::Region(name) => Ok(vec![self.named(name).await?]),
        }
    }

    pub(crate) async fn named(&self, name: &str) -> Result<Place, Error> {
        let places = self.list().await?;
        let names: Vec<_> = places.iter().filter_map(|place| place.region.as_deref()).collect();
        let index = names.iter().position(|known| known.eq_ignore_ascii_case(name.trim()));
        index.map(|index| places[index].clone()).ok_or_else(|| {
            Error::new(Outcome::InvalidRequest, format!("there is no region {name:?}; use one of {names:?}"))
        })
    }

    async fn nearest_first(&self) -> Result<Vec<Place>, Error> {
        let mut ranking = self.ranking.lock().await;
        if let Some((_, places)) = ranking.as_ref().filter(|(at, _)| at.elapsed() < FRESH) {
            return Ok(places.clone());
        }
        let places = self.list().await?;
        let places = if places.len() == 1 { places } else { answering(&measure(places).await)? };
        *ranking = Some((Instant::now(), places.clone()));
        Ok(places)
    }

    async fn list(&self) -> Result<Vec<Place>, Error> {
        let place = |region: muster_shared::http::Region| {
            let api = region.api.map_or_else(|| Ok(self.home.clone()), |url| self.home.at(&url))?;
            Ok(Place { region: Some(region.name), api })
        };
        self.home.regions().await?.regions.into_iter().map(place).collect()
    }
}

type Measured = (Place, Result<Duration, Error>);

async fn measure(places: Vec<Place>) -> Vec<Measured> {
    let trips = join_all(places.iter().map(round_trip)).await;
    let mut measured: Vec<_> = places.into_iter().zip(trips).collect();
    measured.sort_by_key(|(_, trip)| *trip.as_ref().unwrap_or(&Duration::MAX));
    measured
}

async fn round_trip(place: &Place) -> Result<Duration, Error> {
    let probe = timeout(PROBE_TIMEOUT, place.api.probe(place.region.as_deref())).await;
    let probe = probe.map_err(|_| Error::new(Outcome::TimedOut, "the API did not answer in time"))??;
    let trip = spawn_blocking(move || survey::round_trip(&probe)).await;
    trip.ok().flatten().ok_or_else(|| Outcome::MediatorUnreachable.into())
}

/// Those that answered, or else why the first did not.
fn answering(measured: &[Measured]) -> Result<Vec<Place>, Error> {
    measured.first().ok_or(Outcome::Unavailable)?.1.clone()?;
    Ok(measured.iter().filter(|(_, trip)| trip.is_ok()).map(|(place, _)| place.clone()).collect())
}
