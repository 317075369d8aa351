"""Made-up training homes, put together from the parts of real ones, for trees and network alike."""
