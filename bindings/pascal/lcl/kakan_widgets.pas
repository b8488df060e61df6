// What TKakanControl needs of each of Lazarus's widget sets.
// Licence: MIT OR Apache-2.0.
unit kakan_widgets;

{$MODE OBJFPC}{$H+}

interface

uses
  Controls, kakan_typed;

// Gives a control a window of the system's, which the toolkit does not paint.
procedure TakeOverPainting(Control: TWinControl);
// Does what Invalidate would not for such a window.
procedure RequestPaint(Control: TWinControl);
// That window, with its size in the screen's pixels.
function WindowOf(Control: TWinControl): TKSurfaceDesc;

implementation

{$IF DEFINED(LCLwin32)}

uses
  Windows;

procedure TakeOverPainting(Control: TWinControl);
begin
  Control.ParentDoubleBuffered := False;
  Control.DoubleBuffered := False;
end;

function WindowOf(Control: TWinControl): TKSurfaceDesc;
var
  Client: TRect;
begin
  GetClientRect(Control.Handle, @Client);
  Result := Default(TKSurfaceDesc);
  Result.WindowSystem := kWindowWin32;
  Result.Window := Control.Handle;
  Result.Width := Client.Right;
  Result.Height := Client.Bottom;
end;

{$ELSE}

uses
  {$IF DEFINED(LCLgtk2)}glib2, gdk2, gdk2x, gtk2, Gtk2Proc,
  {$ELSEIF DEFINED(LCLqt5)}Classes, Forms, LMessages, qt5, qtwidgets,
  {$ELSE}{$ERROR TKakanControl needs the widget set gtk2, qt5 or win32}{$ENDIF}
  x, xlib;

// The round trip also makes sure that the server has the window, and its last size.
function X11Window(Display: Pointer; Window: TXID): TKSurfaceDesc;
var
  Attributes: TXWindowAttributes;
begin
  if (Display = nil) or (XGetWindowAttributes(Display, Window, @Attributes) = 0) then
    raise EKError.Create(kErrorWindow, 'TKakanControl needs X11 or XWayland');
  Result := Default(TKSurfaceDesc);
  Result.WindowSystem := kWindowX11;
  Result.Display := Display;
  Result.Window := Window;
  Result.Width := Attributes.Width;
  Result.Height := Attributes.Height;
end;

{$IFDEF LCLgtk2}

// The window of the control's own widget is the whole form's.
function InnerWidget(Control: TWinControl): PGtkWidget;
begin
  Result := GetFixedWidget(Pointer(Control.Handle));
end;

// It follows the LCL's realizing, which turns double buffering on. Asking for the X window makes it have one.
procedure MakeNative(Widget: PGtkWidget; Unused: Pointer); cdecl;
begin
  gdk_x11_drawable_get_xid(GetControlWindow(Widget));
  gdk_window_set_back_pixmap(GetControlWindow(Widget), nil, False);
  gtk_widget_set_double_buffered(Widget, False);
  gtk_widget_set_redraw_on_allocate(Widget, True);
end;

// The LCL's handler has had the frame drawn by now, and the widget's own would paint over it.
function EndExpose(Widget: PGtkWidget; Event, Unused: Pointer): gboolean; cdecl;
begin
  Result := True;
end;

procedure TakeOverPainting(Control: TWinControl);
begin
  Control.ParentDoubleBuffered := False;
  Control.DoubleBuffered := False;
  g_signal_connect(InnerWidget(Control), 'expose-event', TGCallback(@EndExpose), nil);
  g_signal_connect_after(InnerWidget(Control), 'realize', TGCallback(@MakeNative), nil);
  if GTK_WIDGET_REALIZED(InnerWidget(Control)) then MakeNative(InnerWidget(Control), nil);
end;

function WindowOf(Control: TWinControl): TKSurfaceDesc;
begin
  Result := X11Window(gdk_x11_get_default_xdisplay, gdk_x11_drawable_get_xid(GetControlWindow(InnerWidget(Control))));
end;

{$ELSE}

function InnerWidget(Control: TWinControl): QWidgetH;
begin
  Result := TQtWidget(Control.Handle).GetContainerWidget;
end;

type
  // Qt's updates of the widget are off, so the events of its window say when to paint.
  TPaintFilter = class(TComponent)
  public
    Window: QWindowH;
    procedure FollowWindow(Widget: QWidgetH);
    function FilterWidget(Sender: QObjectH; Event: QEventH): Boolean; cdecl;
    function FilterWindow(Sender: QObjectH; Event: QEventH): Boolean; cdecl;
  end;

// Qt deletes a hook with its object.
procedure TPaintFilter.FollowWindow(Widget: QWidgetH);
begin
  if QWidget_windowHandle(Widget) = Window then Exit;
  Window := QWidget_windowHandle(Widget);
  if Window <> nil then QObject_hook_hook_events(QObject_hook_create(Window), @FilterWindow);
end;

function TPaintFilter.FilterWidget(Sender: QObjectH; Event: QEventH): Boolean; cdecl;
begin
  if QEvent_type(Event) = QEventWinIdChange then FollowWindow(QWidgetH(Sender));
  // The LCL turns them on again.
  QWidget_setUpdatesEnabled(QWidgetH(Sender), False);
  Result := QEvent_type(Event) = QEventPaint;
end;

function TPaintFilter.FilterWindow(Sender: QObjectH; Event: QEventH): Boolean; cdecl;
begin
  Result := QEvent_type(Event) = QEventUpdateRequest;
  if (Result or (QEvent_type(Event) = QEventExpose)) and QWindow_isExposed(Window) then
    try
      TWinControl(Owner).Perform(LM_PAINT, 0, 0);
    except
      Application.HandleException(Owner);
    end;
end;

procedure TakeOverPainting(Control: TWinControl);
var
  Filter: TPaintFilter;
begin
  Filter := TPaintFilter.Create(Control);
  QObject_hook_hook_events(QObject_hook_create(InnerWidget(Control)), @Filter.FilterWidget);
  QWidget_setAttribute(InnerWidget(Control), QtWA_NativeWindow);
  QWidget_setAttribute(InnerWidget(Control), QtWA_NoSystemBackground);
  QWidget_setUpdatesEnabled(InnerWidget(Control), False);
  Filter.FollowWindow(InnerWidget(Control));
end;

procedure RequestPaint(Control: TWinControl);
begin
  if QWidget_windowHandle(InnerWidget(Control)) <> nil then
    QWindow_requestUpdate(QWidget_windowHandle(InnerWidget(Control)));
end;

function WindowOf(Control: TWinControl): TKSurfaceDesc;
begin
  Result := X11Window(QX11Info_display, QWidget_winId(InnerWidget(Control)));
end;

{$ENDIF}

{$ENDIF}

{$IFNDEF LCLqt5}
// Here Invalidate does it all.
procedure RequestPaint(Control: TWinControl);
begin
end;
{$ENDIF}

end.
