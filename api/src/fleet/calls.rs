//! Every call that this node serves, one a line.

use super::bus::Handler;

#[rustfmt::skip]
pub(super) const CALLS: &[Handler] = &[
    #[cfg(test)] Handler::of::<super::tests::Echo>(),
    #[cfg(test)] Handler::of::<super::tests::Hold>(),
    #[cfg(test)] Handler::of::<super::tests::Note>(),
    Handler::of::<crate::directory::replica::Published>(),
    Handler::of::<crate::directory::replica::Snapshot>(),
    Handler::of::<crate::directory::quick::Seat>(),
    Handler::of::<crate::directory::quick::Vacancy>(),
    Handler::of::<crate::directory::quotas::CountHeld>(),
    Handler::of::<super::forward::Forwarded>(),
    Handler::of::<super::forward::Poll>(),
    Handler::of::<crate::directory::homes::Adopt>(),
    Handler::of::<crate::directory::homes::Adopted>(),
    Handler::of::<crate::directory::homes::Reclaimed>(),
    Handler::of::<crate::directory::homes::RollCall>(),
    Handler::of::<crate::directory::homes::Seek>(),
    Handler::of::<crate::directory::homes::SeekCode>(),
    Handler::of::<crate::directory::homes::WrongCode>(),
    Handler::of::<crate::rooms::fleet::CloseRoom>(),
    Handler::of::<crate::rooms::fleet::HasRoom>(),
    Handler::of::<crate::rooms::fleet::MatchRoom>(),
    Handler::of::<crate::rooms::fleet::RetellRooms>(),
    Handler::of::<crate::rooms::fleet::RoomNews>(),
    Handler::of::<crate::rooms::fleet::SeatHere>(),
    Handler::of::<crate::rooms::fleet::SpareRooms>(),
    Handler::of::<crate::rooms::fleet::YieldName>(),
    Handler::of::<crate::sanctions::News>(),
    Handler::of::<crate::sanctions::Published>(),
    Handler::of::<crate::operations::FindTimeline>(),
    Handler::of::<crate::operations::ListSessions>(),
    Handler::of::<crate::operations::ListTimelines>(),
    Handler::of::<crate::operations::MeasureUsage>(),
];
