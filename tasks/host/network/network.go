// Package network configures a fabric's interfaces, for rdma_ipoib and rdma_roce.
//
// A task is planned from a survey of the host, made by a job that undoes it
// unless it is confirmed, and confirmed by a second survey over a new connection.
package network

// Details is the part of the manual that both modules have.
const Details = `Addresses and MTU are written to a file of rdmarun's own for netplan, NetworkManager, ifupdown or networkd, whichever the host uses. An interface that is already defined elsewhere is refused, unless take_over is set. A setting that the task leaves out stays as it is. The task needs root.

A change to the interface that carries the SSH session, or to one that is in use on a busy host, is refused unless forced. The host undoes any change by itself unless rdmarun can connect anew and read the settings back.

The result has interfaces, a list with name, addresses and manager.`
