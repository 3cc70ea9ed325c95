section addresses; ip -o address show && say has_addresses
section route4; ip -4 route show default
section route6; ip -6 route show default
